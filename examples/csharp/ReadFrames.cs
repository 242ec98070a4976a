// Reads frames with FrameReader on the frozen graphs, and prints a line of JSON for each.

using System.Text.Json;
using System.Text.Json.Nodes;

static class ReadFrames
{
    public static void Run(string folder, string[] words)
    {
        FrozenGraph lines = new($"{folder}/frozen_inference_graph.pb"), finder = new($"{folder}/finder.pb");
        var model = JsonNode.Parse(lines.ReadString("model_json"));

        Func<Grey, float[]> Running(FrozenGraph graph, string output) => grey =>
        {
            using var input = Tensor.Of(grey.Pixels, 1, grey.Height, grey.Width, 1);
            return graph.Run((string)model["input"]["tensor"], input, output);
        };

        var reader = new FrameReader(model, Running(lines, "probabilities"), Running(finder, (string)model["finder"]["tensor"]));
        var patterns = words.Where((_, at) => at > 0 && words[at - 1] == "--pattern").ToArray();
        foreach (var path in words.TakeWhile(word => word != "--pattern"))
            Console.WriteLine(JsonSerializer.Serialize(reader.ReadFrame(FrozenGraph.DecodePicture(path), patterns), JsonSerializerOptions.Web));
    }
}
