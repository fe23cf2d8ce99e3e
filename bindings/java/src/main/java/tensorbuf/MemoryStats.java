package tensorbuf;

/**
 * What the library holds in this process, for every language. The figures are exact when no other
 * thread is using it. Bytes count once for each root storage.
 *
 * @param liveHandles references that have not been released
 * @param liveStorages root storages, those that only an export holds included
 * @param allocatedBytes the sizes asked of any allocator
 * @param peakAllocatedBytes the most that {@code allocatedBytes} has been
 * @param wrappedBytes wrapped and imported memory
 * @param mappedBytes mapped files
 */
public record MemoryStats(
    long liveHandles,
    long liveStorages,
    long allocatedBytes,
    long peakAllocatedBytes,
    long wrappedBytes,
    long mappedBytes) {}
