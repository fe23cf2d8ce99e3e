using System.Runtime.InteropServices;
using Tensorbuf.Unsafe;

namespace Tensorbuf;

/// <summary>A failure, with its code and its message. A call that fails has changed nothing.</summary>
public sealed class TensorbufException(ErrorCode code, string message) : Exception(message)
{
    /// <summary>The kind of failure.</summary>
    public ErrorCode Code { get; } = code;

    /// <summary>Throws the error of a C function's status, unless that is 0.</summary>
    public static void Check(int status)
    {
        if (status != 0)
        {
            throw Of(status);
        }
    }

    internal static unsafe TensorbufException Of(int status)
    {
        byte* text = stackalloc byte[Raw.MESSAGE_CAPACITY];
        Raw.Message(status, text, Raw.MESSAGE_CAPACITY);
        return new((ErrorCode)Raw.GetCode(status), Marshal.PtrToStringUTF8((nint)text) ?? "");
    }

    internal static TensorbufException Invalid(string message) => new(ErrorCode.InvalidArgument, message);
}
