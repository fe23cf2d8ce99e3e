using System.Runtime.InteropServices;

namespace Embed;

/// <summary>Just enough of ONNX Runtime's C API to run a model once. It frees nothing.</summary>
internal static unsafe class OnnxRuntime
{
    // Places in its table of functions, which only grows.
    private const int GetErrorMessage = 2, CreateEnv = 3, CreateSession = 7, Run = 9, CreateTensorWithDataAsOrtValue = 49, CreateCpuMemoryInfo = 69;
    private const int Version = 22, Warnings = 2, Float = 1;

    private static readonly nint* Api = Load();

    /// <summary>Both the input and the output are used where they lie.</summary>
    public static float[] Mean(string model, ReadOnlySpan<float> rows, long[] shape)
    {
        nint environment, session, cpu;
        Check(((delegate* unmanaged<int, nint, nint*, nint>)Api[CreateEnv])(Warnings, Text(""), &environment));
        Check(((delegate* unmanaged<nint, nint, nint, nint*, nint>)Api[CreateSession])(environment, Text(model), 0, &session));
        Check(((delegate* unmanaged<int, int, nint*, nint>)Api[CreateCpuMemoryInfo])(0, 0, &cpu));
        var mean = new float[shape[1]];
        fixed (float* from = rows, to = mean)
        {
            nint input = Value(cpu, from, rows.Length, shape), output = Value(cpu, to, mean.Length, shape[1..]);
            nint inputName = Text("rows"), outputName = Text("mean");
            var run = (delegate* unmanaged<nint, nint, nint*, nint*, nuint, nint*, nuint, nint*, nint>)Api[Run];
            Check(run(session, 0, &inputName, &input, 1, &outputName, 1, &output));
        }
        return mean;
    }

    private static nint* Load()
    {
        nint library = NativeLibrary.Load(Environment.GetEnvironmentVariable("ORT_DYLIB_PATH") ?? "libonnxruntime.so");
        nint* entry = ((delegate* unmanaged<nint*>)NativeLibrary.GetExport(library, "OrtGetApiBase"))();
        return ((delegate* unmanaged<uint, nint*>)entry[0])(Version);
    }

    private static nint Value(nint cpu, float* data, int count, long[] shape)
    {
        var create = (delegate* unmanaged<nint, float*, nuint, long*, nuint, int, nint*, nint>)Api[CreateTensorWithDataAsOrtValue];
        nint value;
        fixed (long* dims = shape)
        {
            Check(create(cpu, data, (nuint)count * sizeof(float), dims, (nuint)shape.Length, Float, &value));
        }
        return value;
    }

    private static nint Text(string text) => Marshal.StringToCoTaskMemUTF8(text);

    private static void Check(nint status)
    {
        if (status != 0)
        {
            throw new InvalidOperationException(Marshal.PtrToStringUTF8(((delegate* unmanaged<nint, nint>)Api[GetErrorMessage])(status)));
        }
    }
}
