using System.Buffers;
using Tensorbuf;

namespace Tests;

/// <summary>What only this package promises. tests/conformance has what all of them do.</summary>
internal static class PackageTests
{
    public static async Task Run()
    {
        Action[] tests = [FirstProgram, SpansOutlastDisposal, LeasesAndPinsHoldTheBytes, BadArgumentsAreErrors, DisposeMayRace];
        Array.ForEach(tests, test => test());
        await WaitsAreTasks();
        for (int round = 0; round < 100 && MemoryStats.Read().LiveHandles > 0; round++)
        {
            await Task.Delay(1);
            Collect();
        }
        Expect(MemoryStats.Read() is { LiveHandles: 0, LiveStorages: 0 }, string.Join('\n', MemoryStats.DescribeLiveHandles()));
        Console.WriteLine($"{tests.Length + 1} tests passed");
    }

    public static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    private static void Expect(bool claim, [System.Runtime.CompilerServices.CallerArgumentExpression(nameof(claim))] string text = "")
    {
        if (!claim)
        {
            throw new InvalidOperationException(text);
        }
    }

    private static Exception? Thrown(Func<object?> call)
    {
        try
        {
            call();
            return null;
        }
        catch (Exception error)
        {
            return error;
        }
    }

    private static void FirstProgram()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        string path = Path.Combine(folder.FullName, "model.safetensors");

        using Tensor table = Tensor.Wrap([0f, 1, 10, 11, 20, 21], 3, 2);
        TensorFile.Save(path, [new("w", table)], new() { DType = DType.BFloat16 });

        using TensorFile file = TensorFile.Open(path);
        using Tensor weights = file["w"]; // mapped, and it would outlive the file
        float[] values = weights.ToArray<float>();

        using Tensor ids = Tensor.Wrap([2, 0], 2);
        using Tensor rows = weights.Take(ids, dtype: DType.Float32);
        rows.Write<float>(span => span[0] += 0.5f);
        float first = rows.Read((ReadOnlySpan<float> span) => span[0]); // 20.5

        Expect(values is [0, 1, 10, 11, 20, 21] && first == 20.5f);
        Expect(Thrown(() => TensorFile.Open(path)["w"].Bitcast(DType.Int16).DangerousLease<short>()) is TensorbufException { Code: ErrorCode.FailedPrecondition });
        folder.Delete(true);
    }

    private static void SpansOutlastDisposal()
    {
        Tensor tensor = Tensor.Zeros(DType.Float16, 1 << 22);
        tensor.Write<Half>(span =>
        {
            tensor.Dispose();
            Collect();
            span.Fill(Half.One);
        });
        Expect(Thrown(() => tensor.Length) is ObjectDisposedException);

        Tensor wrapped = Tensor.Wrap(Enumerable.Range(0, 100).ToArray(), 100);
        GC.Collect(2, GCCollectionMode.Forced, true, true);
        Expect(wrapped.ToArray<long>()[99] == 99);
    }

    private static unsafe void LeasesAndPinsHoldTheBytes()
    {
        IMemoryOwner<int> lease = Tensor.Zeros(DType.Int32, 1 << 22).DangerousLease<int>();
        Memory<int> memory = lease.Memory[5..];
        Collect();
        memory.Span[0] = 7;
        using MemoryHandle pin = memory.Pin();
        lease.Dispose();
        lease.Dispose();
        Expect(*(int*)pin.Pointer == 7 && Thrown(() => memory.Span.Length) is ObjectDisposedException);
        using ReadOnlyLease<double> reading = Tensor.Wrap([1.5]).AsReadOnly().DangerousLeaseReadOnly<double>();
        Expect(reading.Memory.Span is [1.5]);
    }

    private static void BadArgumentsAreErrors()
    {
        Tensor one = Tensor.Wrap([1], 1);
        Func<object>[] calls =
        [
            () => Tensor.Wrap([1], 2),
            () => Tensor.Wrap<int>([], 1L << 32, 1L << 32),
            () => Tensor.Wrap([1m]),
            () => Tensor.Wrap([true]),
            () => Tensor.FromStrings(["a"], 2),
            () => TensorFile.Open("a\0b"),
            () => Resource.Retain<Fence>(one.Handle),
            () => one.WithQuantization(new([1, 2], [0])),
        ];
        Expect(calls.All(call => Thrown(call) is TensorbufException { Code: ErrorCode.InvalidArgument }));
        Expect(Thrown(() => one.Broadcast(1L << 32).ToArray<byte>()) is TensorbufException { Code: ErrorCode.OutOfRange });
    }

    private static void DisposeMayRace()
    {
        for (int round = 0; round < 500; round++)
        {
            Tensor words = Tensor.FromStrings(["a", "bc"], 2);
            NativeBuffer buffer = new(Storage.Wrap<byte>([1, 2]));
            Parallel.Invoke(words.Dispose, buffer.Dispose, () =>
            {
                Exception? error = Thrown(() => words.ToStrings() is [_, "bc"] && buffer.ToArray() is [_, 2] ? null : throw new InvalidDataException());
                Expect(error is null or ObjectDisposedException or TensorbufException);
            });
        }
    }

    private static async Task WaitsAreTasks()
    {
        (Signal signal, Fence fence) = Fence.Create();
        using Tensor image = Tensor.Zeros(DType.UInt8, 2);
        Tensor own = image.AttachFence(fence, Access.Write); // for the writer, who does not wait
        Expect(fence.WaitAsync(new(true)).IsCanceled && image.WaitAsync(Access.Read, new(true)).IsCanceled);
        _ = Task.Run(() =>
        {
            own.Write<byte>(span => span.Fill(7));
            signal.Succeed();
        });
        await Task.WhenAll(fence.WaitAsync(), image.WaitAsync());
        Expect(image.ToArray<bool>() is [true, true]);
        Array.ForEach<Resource>([signal, fence, own], resource => resource.Dispose());
    }
}
