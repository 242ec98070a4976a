using System.Text.Json;
using Microsoft.ML.OnnxRuntime;

namespace Slimheads;

internal sealed record Tensor(float[] Values, long[] Shape);

/// <summary>An ONNX file in ONNX Runtime, which lets many threads run it at once.</summary>
internal sealed class Network : IDisposable
{
    private const string Advice = "Give the folder that export_inference_graph wrote, or its model.onnx.";
    private readonly InferenceSession session;
    private readonly string name;
    private volatile bool isDisposed;

    private Network(byte[] content, string name, int threads)
    {
        this.name = name;
        OrtEnv.Instance().DisableTelemetryEvents();
        using var options = new SessionOptions();
        options.IntraOpNumThreads = threads > 0 ? threads : Environment.ProcessorCount;
        options.LogSeverityLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL;
        // Long enough to bridge the gaps between layers. By default, an idle thread holds its core for 10 ms or more.
        options.AddSessionConfigEntry("session.intra_op.spin_duration_us", "100");
        try
        {
            session = new InferenceSession(content, options);
        }
        catch (OnnxRuntimeException error)
        {
            throw Damaged(error);
        }
    }

    public static string FileOf(string path) => Directory.Exists(path) ? Path.Combine(path, "model.onnx") : path;

    public static Network Open(string file, int threads) => File.Exists(file)
        ? new Network(File.ReadAllBytes(file), file, threads)
        : throw new SlimheadsException($"{file} does not exist. {Advice}");

    /// <summary>One of the files inside this library.</summary>
    public static Network Shipped(string file, int threads)
    {
        using var stream = new BinaryReader(typeof(Network).Assembly.GetManifestResourceStream(file)!);
        return new Network(stream.ReadBytes((int)stream.BaseStream.Length), file, threads);
    }

    public Description Describe()
    {
        try
        {
            return Description.Parse(session.ModelMetadata.CustomMetadataMap["model_json"], name);
        }
        catch (Exception error) when (error is KeyNotFoundException or JsonException)
        {
            throw Damaged(error);
        }
    }

    public Dictionary<string, Tensor> Run<T>(T[] input, long[] shape, params string[] outputs) where T : unmanaged
    {
        if (isDisposed) throw new ObjectDisposedException(name);
        using var tensor = OrtValue.CreateTensorValueFromMemory(input, shape);
        using var options = new RunOptions();
        using var results = session.Run(options, session.InputNames, [tensor], outputs);
        var tensors = new Dictionary<string, Tensor>();
        for (var at = 0; at < outputs.Length; at++)
        {
            var form = results[at].GetTensorTypeAndShape();
            tensors[outputs[at]] = new Tensor(results[at].GetTensorDataAsSpan<float>().ToArray(), form.Shape);
        }
        return tensors;
    }

    public void Dispose()
    {
        isDisposed = true;
        session.Dispose();
    }

    private SlimheadsException Damaged(Exception cause) =>
        new($"{name} is cut off, damaged, or not a slimheads ONNX file. {Advice}", cause);
}
