// A long-lived program that has the example's files copied in, and a native library of its own.

using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text.Json;

(int Threads, long Bytes) AfterDecoding(int count)
{
    for (var number = 0; number < count; number++)
    {
        try { FrozenGraph.DecodePicture(args[0]); }
        catch (InvalidOperationException) { }  // A damaged file must leave nothing behind either.
        GC.Collect();
    }
    using var process = Process.GetCurrentProcess();
    return (process.Threads.Count, process.WorkingSet64);
}

var before = AfterDecoding(20);
var after = AfterDecoding(300);
string camera;
try { camera = TF_Version() == 0 ? "" : "TensorFlow"; }
catch (DllNotFoundException) { camera = "not found"; }
Console.WriteLine(JsonSerializer.Serialize(new { threads = after.Threads - before.Threads, megabytes = (after.Bytes - before.Bytes) / 1e6, camera }));

[DllImport("camera_sdk")] static extern nint TF_Version();
