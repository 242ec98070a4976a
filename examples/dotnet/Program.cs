// dotnet run EXPORT_FOLDER FRAME WIDTH HEIGHT, where FRAME holds a camera's raw Mono8 bytes.
using Slimheads;

using var predictor = new Predictor(args[0]);
using var reader = new Reader(options: new() { Pattern = [@"LOT[A-Z]\d{2}"] });
var frame = new Frame(File.ReadAllBytes(args[1]), int.Parse(args[2]), int.Parse(args[3]), PixelFormat.Mono8);
var reading = reader.Read(frame);
Console.WriteLine($"{predictor.Predict(frame).Verdict} {reading.Text} {reading.Status}");
