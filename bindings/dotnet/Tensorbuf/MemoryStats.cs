using Tensorbuf.Unsafe;

namespace Tensorbuf;

/// <summary>What is live in the process, in any language. Bytes are counted once, however many views they have.</summary>
public sealed unsafe record MemoryStats(
    long LiveHandles, long LiveStorages, long AllocatedBytes, long PeakAllocatedBytes, long WrappedBytes, long MappedBytes)
{
    /// <summary>The figures are exact while no other thread is in the library.</summary>
    public static MemoryStats Read()
    {
        TB_MemoryStats now = new() { struct_size = (nuint)sizeof(TB_MemoryStats) };
        TensorbufException.Check(Raw.GetMemoryStats(&now));
        return new(now.live_handles, now.live_storages, now.allocated_bytes, now.peak_allocated_bytes, now.wrapped_bytes, now.mapped_bytes);
    }

    /// <summary>A line about each live handle, for finding leaks.</summary>
    public static IReadOnlyList<string> DescribeLiveHandles()
    {
        ulong[] handles = [];
        for (nuint count = 1; count > (nuint)handles.Length;)
        {
            handles = new ulong[count];
            fixed (ulong* list = handles)
            {
                TensorbufException.Check(Raw.ListLiveHandles(list, count, &count));
            }
        }
        return [.. handles.Where(handle => handle != 0).Select(Resource.Describe).OfType<string>()];
    }
}
