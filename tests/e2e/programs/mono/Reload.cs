// Code and objects that go away with their domain, and dynamic methods that reuse each other's memory.
using System;
using System.Reflection.Emit;

class Script { public long State; }

public static class Reload {
    static Script[] scripts;

    static void RunScripts() {
        scripts = new Script[1000];
        for (int i = 0; i < scripts.Length; i++) scripts[i] = new Script();
        Native.Mark("loaded");
    }

    public static void Leak(int size) { Native.Leak(size); }

    static void RunGenerated(int number) {
        var method = new DynamicMethod("generated" + number + "_", null, null, typeof(Reload));
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldc_I4, 70000 + number);
        code.Emit(OpCodes.Call, typeof(Reload).GetMethod("Leak"));
        code.Emit(OpCodes.Ret);
        ((Action)method.CreateDelegate(typeof(Action)))();
    }

    static void Main() {
        for (int round = 0; round < 2; round++) {
            AppDomain domain = AppDomain.CreateDomain("scripts");
            domain.DoCallBack(RunScripts);
            AppDomain.Unload(domain);
            Native.Mark("unloaded");
        }
        for (int number = 0; number < 20; number++) {
            RunGenerated(number);
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }
}
