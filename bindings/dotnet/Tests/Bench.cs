using System.Diagnostics;
using Tensorbuf;
using Tensorbuf.Unsafe;

namespace Tests;

/// <summary>A getter against the bare call, and forgotten tensors.</summary>
internal static class Bench
{
    private const int Calls = 100_000;

    public static void Run()
    {
        using Tensor tensor = Tensor.Zeros(DType.Float32, 768);
        // Rounds alternate, so that noise falls on both alike.
        var rounds = Enumerable.Range(0, 101).Select(_ => (Ours: Ours(tensor), Bare: Bare(tensor.Handle))).ToArray();
        double ours = rounds.Select(round => round.Ours).Order().ElementAt(50);
        double bare = rounds.Select(round => round.Bare).Order().ElementAt(50);
        Console.WriteLine($".NET: a getter, against the bare call: {ours:F1} ns against {bare:F1}, {ours / bare:F2} times as long");

        for (int round = 0; round < 10_000; round++)
        {
            Tensor.Zeros(DType.UInt8, 16 << 20);
        }
        Console.WriteLine($".NET: 10,000 forgotten tensors of 16 MiB: at most {MemoryStats.Read().PeakAllocatedBytes >> 20} MiB at once");
    }

    private static double Ours(Tensor tensor)
    {
        long start = Stopwatch.GetTimestamp();
        for (int call = 0; call < Calls; call++)
        {
            _ = tensor.Length;
        }
        return Stopwatch.GetElapsedTime(start).TotalNanoseconds / Calls;
    }

    private static double Bare(ulong handle)
    {
        long start = Stopwatch.GetTimestamp();
        for (int call = 0; call < Calls; call++)
        {
            Raw.TensorElementCount(handle);
        }
        return Stopwatch.GetElapsedTime(start).TotalNanoseconds / Calls;
    }
}
