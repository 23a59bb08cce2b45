// Four threads allocate through many collections. SGen scans stacks conservatively, so everything is
// made and dropped on threads that have ended by the time it is counted.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Enemy { public long Health, Armour; }
class Bullet { public long Speed; }
class Spark { public long Heat; }
[StructLayout(LayoutKind.Sequential)]
class Pinned { public long Value; }
struct Tile { public long Height; }

static class Game {
    const int Threads = 4;
    static readonly List<Enemy>[] enemies = new List<Enemy>[Threads];
    static readonly List<Bullet>[] bullets = new List<Bullet>[Threads];
    static readonly Tile[][] terrain = new Tile[Threads][];
    static volatile Spark lastSpark;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Enemy Spawn() { return new Enemy(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LoadTexture() { Native.Leak(11111); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void OnSound() { Native.Leak(22222); }

    static void Play(int player) {
        enemies[player] = new List<Enemy>();
        bullets[player] = new List<Bullet>();
        terrain[player] = new Tile[10000];
        GCHandle.Alloc(new Pinned(), GCHandleType.Pinned);
        LoadTexture();
        for (int frame = 0; frame < 5000; frame++) {
            enemies[player].Add(Spawn());
            for (int i = 0; i < 3; i++) bullets[player].Add(new Bullet());
            for (int i = 0; i < 40; i++) lastSpark = new Spark();
            if (frame % 2000 == 1999) GC.Collect(player % 2);
        }
        lastSpark = null;
    }

    // Leaves the old generation sparse, so that SGen compacts it.
    static void EndLevel(int player) {
        int index = 0;
        bullets[player].RemoveAll(bullet => index++ % 100 != 0);
    }

    static void OnEachThread(Action<int> work) {
        var threads = new Thread[Threads];
        for (int i = 0; i < Threads; i++) (threads[i] = new Thread(player => work((int)player))).Start(i);
        foreach (var thread in threads) thread.Join();
        // Join returns a little before a thread's stack is gone.
        while (System.IO.Directory.GetDirectories("/proc/self/task").Length > tasksAtStart) Thread.Sleep(1);
    }

    static int tasksAtStart;

    static int Main() {
        GC.Collect();
        tasksAtStart = System.IO.Directory.GetDirectories("/proc/self/task").Length;
        Native.CallBack(OnSound);
        Native.Mark("menu shown");
        OnEachThread(Play);
        GC.Collect(0);
        Native.Mark("minor");
        GC.Collect();
        Native.Mark("level");
        OnEachThread(EndLevel);
        for (int i = 0; i < 3; i++) GC.Collect();
        Native.Mark("score");
        Console.WriteLine("options: " + (Environment.GetEnvironmentVariable("MONO_ENV_OPTIONS") ?? "none"));
        return 7;
    }
}
