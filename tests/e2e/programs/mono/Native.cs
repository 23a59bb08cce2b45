using System;
using System.Runtime.InteropServices;

static class Native {
    [DllImport("./libnative.so", EntryPoint = "native_leak")]
    public static extern void Leak(int size);

    [DllImport("./libnative.so", EntryPoint = "native_mark")]
    public static extern void Mark(string name);

    [DllImport("./libnative.so", EntryPoint = "native_call_back")]
    public static extern void CallBack(Action callback);
}
