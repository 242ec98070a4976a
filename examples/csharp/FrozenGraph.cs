// As much of TensorFlow's C API as a frozen graph needs. Load one graph and keep it for the life of the program.

using System.Runtime.InteropServices;
using System.Runtime.Loader;
using static Native;

sealed class FrozenGraph
{
    readonly nint graph = TF_NewGraph(), session;

    // A context owns thread pools, so all pictures share one.
    static readonly Lazy<nint> context = new(() =>
    {
        nint created = 0;
        Checked(status => created = TFE_NewContext(TFE_NewContextOptions(), status));
        return created;
    });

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

    // .NET has no decoder of its own on Linux. A program beside a camera already has the pixels.
    public static Picture DecodePicture(string path)
    {
        var bytes = File.ReadAllBytes(path);
        using var file = new Tensor(TF_AllocateTensor(7 /* string */, [], 0, 24));
        TF_StringInit(TF_TensorData(file.Handle));
        TF_StringCopy(TF_TensorData(file.Handle), bytes, bytes.Length);
        nint operation = 0, input = 0, output = 0, decoded = 0;
        var results = 1;
        try
        {
            Checked(status => operation = TFE_NewOp(context.Value, "DecodeImage", status));
            TFE_OpSetAttrInt(operation, "channels", 3);
            Checked(status => input = TFE_NewTensorHandle(file.Handle, status));
            Checked(status => TFE_OpAddInput(operation, input, status));
            Checked(status => TFE_Execute(operation, out output, ref results, status));
            Checked(status => decoded = TFE_TensorHandleResolve(output, status));
            using var pixels = new Tensor(decoded);
            return new Picture(pixels.Bytes(), (int)TF_Dim(decoded, 1), (int)TF_Dim(decoded, 0));
        }
        finally
        {
            // Each of these accepts a null handle. A string tensor does not free its own text.
            TFE_DeleteOp(operation);
            TFE_DeleteTensorHandle(input);
            TFE_DeleteTensorHandle(output);
            TF_StringDealloc(TF_TensorData(file.Handle));
        }
    }

    Tensor Fetch(Output[] inputs, nint[] values, string name)
    {
        nint result = 0;
        Checked(status => TF_SessionRun(session, 0, inputs, values, inputs.Length, [Find(name)], out result, 1, 0, 0, 0, status));
        return new Tensor(result);
    }

    Output Find(string name) =>
        TF_GraphOperationByName(graph, name) is var found and not 0 ? new Output(found, 0) : throw new KeyNotFoundException(name);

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
    public static Tensor Of(int[] values, params long[] shape) => Filled(3 /* int32 */, MemoryMarshal.AsBytes(values.AsSpan()).ToArray(), shape);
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

    // This event comes only for a library that .NET did not find, and it leaves the assembly's one resolver to the host.
    static Native() => AssemblyLoadContext.GetLoadContext(typeof(Native).Assembly).ResolvingUnmanagedDll += (_, name) =>
        name == Library && Environment.GetEnvironmentVariable("TENSORFLOW_LIBRARY") is { } path ? NativeLibrary.Load(path) : 0;

    public record struct Output(nint Operation, int Index);

    [DllImport(Library)] public static extern nint TF_NewStatus();
    [DllImport(Library)] public static extern void TF_DeleteStatus(nint status);
    [DllImport(Library)] public static extern int TF_GetCode(nint status);
    [DllImport(Library)] public static extern nint TF_Message(nint status);
    [DllImport(Library)] public static extern nint TF_NewGraph();
    [DllImport(Library)] public static extern nint TF_NewBufferFromString(byte[] bytes, nint length);
    [DllImport(Library)] public static extern void TF_DeleteBuffer(nint buffer);
    [DllImport(Library)] public static extern nint TF_NewImportGraphDefOptions();
    [DllImport(Library)] public static extern void TF_GraphImportGraphDef(nint graph, nint buffer, nint options, nint status);
    [DllImport(Library)] public static extern nint TF_GraphOperationByName(nint graph, string name);
    [DllImport(Library)] public static extern nint TF_NewSessionOptions();
    [DllImport(Library)] public static extern nint TF_NewSession(nint graph, nint options, nint status);
    [DllImport(Library)] public static extern void TF_SessionRun(nint session, nint options, Output[] inputs, nint[] values, int inputCount, Output[] outputs, out nint result, int outputCount, nint targets, int targetCount, nint metadata, nint status);
    [DllImport(Library)] public static extern nint TF_AllocateTensor(int type, long[] shape, int rank, nint length);
    [DllImport(Library)] public static extern void TF_DeleteTensor(nint tensor);
    [DllImport(Library)] public static extern nint TF_TensorData(nint tensor);
    [DllImport(Library)] public static extern nint TF_TensorByteSize(nint tensor);
    [DllImport(Library)] public static extern long TF_Dim(nint tensor, int axis);
    [DllImport(Library)] public static extern void TF_StringInit(nint text);
    [DllImport(Library)] public static extern void TF_StringCopy(nint text, byte[] bytes, nint length);
    [DllImport(Library)] public static extern void TF_StringDealloc(nint text);
    [DllImport(Library)] public static extern nint TF_StringGetDataPointer(nint text);
    [DllImport(Library)] public static extern nint TF_StringGetSize(nint text);
    [DllImport(Library)] public static extern nint TFE_NewContextOptions();
    [DllImport(Library)] public static extern nint TFE_NewContext(nint options, nint status);
    [DllImport(Library)] public static extern nint TFE_NewOp(nint context, string name, nint status);
    [DllImport(Library)] public static extern void TFE_DeleteOp(nint operation);
    [DllImport(Library)] public static extern void TFE_OpSetAttrInt(nint operation, string name, long value);
    [DllImport(Library)] public static extern nint TFE_NewTensorHandle(nint tensor, nint status);
    [DllImport(Library)] public static extern void TFE_DeleteTensorHandle(nint handle);
    [DllImport(Library)] public static extern void TFE_OpAddInput(nint operation, nint handle, nint status);
    [DllImport(Library)] public static extern void TFE_Execute(nint operation, out nint result, ref int count, nint status);
    [DllImport(Library)] public static extern nint TFE_TensorHandleResolve(nint handle, nint status);
}
