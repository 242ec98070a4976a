// As much of TensorFlow's C API as a frozen graph needs. Load one graph and keep it for the life of the program.

using System.Runtime.InteropServices;
using System.Runtime.Loader;
using static Native;

sealed class FrozenGraph
{
    readonly nint graph = TF_NewGraph(), session;

    public FrozenGraph(string path)
    {
        var bytes = File.ReadAllBytes(path);
        var buffer = TF_NewBufferFromString(bytes, bytes.Length);
        try { Checked(status => TF_GraphImportGraphDef(graph, buffer, TF_NewImportGraphDefOptions(), status)); }
        finally { TF_DeleteBuffer(buffer); }
        nint opened = 0;
        Checked(status => opened = TF_NewSession(graph, TF_NewSessionOptions(), status));
        session = opened;
    }

    public float[] Run(string inputName, Tensor input, string outputName)
    {
        using var output = Fetch([Find(inputName)], [input.Handle], outputName);
        return MemoryMarshal.Cast<byte, float>(output.Bytes()).ToArray();
    }

    public string ReadString(string name)
    {
        using var output = Fetch([], [], name);
        var text = TF_TensorData(output.Handle);
        return Marshal.PtrToStringUTF8(TF_StringGetDataPointer(text), (int)TF_StringGetSize(text));
    }

    Tensor Fetch(Output[] inputs, nint[] values, string name)
    {
        nint result = 0;
        Checked(status => TF_SessionRun(
            session, 0, inputs, values, inputs.Length, [Find(name)], out result, 1, 0, 0, 0, status));
        return new Tensor(result);
    }

    Output Find(string name)
    {
        var operation = TF_GraphOperationByName(graph, name);
        return operation != 0 ? new Output(operation, 0) : throw new KeyNotFoundException(name);
    }

    static void Checked(Action<nint> call)
    {
        var status = TF_NewStatus();
        call(status);
        var failure = TF_GetCode(status) == 0 ? null : Marshal.PtrToStringUTF8(TF_Message(status));
        TF_DeleteStatus(status);
        if (failure != null) throw new InvalidOperationException(failure);
    }
}

sealed record Tensor(nint Handle) : IDisposable
{
    public static Tensor Of(byte[] values, params long[] shape) => Filled(4 /* uint8 */, values, shape);
    public static Tensor Of(int[] values, params long[] shape) =>
        Filled(3 /* int32 */, MemoryMarshal.AsBytes(values.AsSpan()).ToArray(), shape);
    public void Dispose() => TF_DeleteTensor(Handle);

    public byte[] Bytes()
    {
        var bytes = new byte[TF_TensorByteSize(Handle)];
        Marshal.Copy(TF_TensorData(Handle), bytes, 0, bytes.Length);
        return bytes;
    }

    static Tensor Filled(int type, byte[] bytes, long[] shape)
    {
        var tensor = new Tensor(TF_AllocateTensor(type, shape, shape.Length, bytes.Length));
        Marshal.Copy(bytes, 0, TF_TensorData(tensor.Handle), bytes.Length);
        return tensor;
    }
}

static class Native
{
    const string Library = "tensorflow";

    // This event comes only for a library that .NET did not find, and leaves the assembly's resolver to the host.
    static Native()
    {
        var path = Environment.GetEnvironmentVariable("TENSORFLOW_LIBRARY");
        AssemblyLoadContext.GetLoadContext(typeof(Native).Assembly).ResolvingUnmanagedDll +=
            (_, name) => name == Library && path != null ? NativeLibrary.Load(path) : 0;
    }

    public record struct Output(nint Operation, int Index);

    [DllImport(Library)] public static extern nint TF_NewStatus();
    [DllImport(Library)] public static extern void TF_DeleteStatus(nint status);
    [DllImport(Library)] public static extern int TF_GetCode(nint status);
    [DllImport(Library)] public static extern nint TF_Message(nint status);
    [DllImport(Library)] public static extern nint TF_NewGraph();
    [DllImport(Library)] public static extern nint TF_NewBufferFromString(byte[] bytes, nint length);
    [DllImport(Library)] public static extern void TF_DeleteBuffer(nint buffer);
    [DllImport(Library)] public static extern nint TF_NewImportGraphDefOptions();
    [DllImport(Library)] public static extern void TF_GraphImportGraphDef(
        nint graph, nint buffer, nint options, nint status);
    [DllImport(Library)] public static extern nint TF_GraphOperationByName(nint graph, string name);
    [DllImport(Library)] public static extern nint TF_NewSessionOptions();
    [DllImport(Library)] public static extern nint TF_NewSession(nint graph, nint options, nint status);
    [DllImport(Library)] public static extern void TF_SessionRun(
        nint session, nint options, Output[] inputs, nint[] values, int inputCount, Output[] outputs,
        out nint result, int outputCount, nint targets, int targetCount, nint metadata, nint status);
    [DllImport(Library)] public static extern nint TF_AllocateTensor(int type, long[] shape, int rank, nint length);
    [DllImport(Library)] public static extern void TF_DeleteTensor(nint tensor);
    [DllImport(Library)] public static extern nint TF_TensorData(nint tensor);
    [DllImport(Library)] public static extern nint TF_TensorByteSize(nint tensor);
    [DllImport(Library)] public static extern nint TF_StringGetDataPointer(nint text);
    [DllImport(Library)] public static extern nint TF_StringGetSize(nint text);
}
