using System.Buffers;
using Tensorbuf.Unsafe;

namespace Tensorbuf;

/// <summary>A tensor's elements, for reading until this is disposed.</summary>
public sealed class ReadOnlyLease<T> : IDisposable
{
    private readonly IMemoryOwner<T> owner;

    internal ReadOnlyLease(IMemoryOwner<T> owner) => this.owner = owner;

    /// <summary>The elements. Once the lease is disposed, asking it for a span throws.</summary>
    public ReadOnlyMemory<T> Memory => owner.Memory;

    /// <summary>Lets go of the bytes, as soon as nothing has them pinned.</summary>
    public void Dispose() => owner.Dispose();
}

/// <summary>It has no finalizer, since a span does not keep it alive: a forgotten one leaks.</summary>
internal sealed unsafe class Lease<T>(ulong handle, T* data, int length) : MemoryManager<T> where T : unmanaged
{
    private volatile bool isDisposed;

    public override Span<T> GetSpan()
    {
        ObjectDisposedException.ThrowIf(isDisposed, this);
        return new(data, length);
    }

    // Each pin has a handle of its own, so that I/O may go on after a disposal.
    public override MemoryHandle Pin(int elementIndex = 0)
    {
        ObjectDisposedException.ThrowIf(isDisposed, this);
        ArgumentOutOfRangeException.ThrowIfGreaterThan((uint)elementIndex, (uint)length);
        return new(data + elementIndex, default, new Pinned(Resource.Make(made => Raw.Retain(handle, made))));
    }

    public override void Unpin() { }

    protected override void Dispose(bool disposing)
    {
        isDisposed = true;
        _ = Raw.Release(handle);
    }

    private sealed class Pinned(ulong own) : IPinnable
    {
        public MemoryHandle Pin(int elementIndex) => throw new NotSupportedException();

        public void Unpin() => _ = Raw.Release(own);
    }
}
