namespace Slimheads
{
    /// <summary>A mistake in a model, a frame or an option. The message names the cause and the remedy.</summary>
    public sealed class SlimheadsException(string message, Exception? cause = null) : Exception(message, cause);
}

#if NETFRAMEWORK
namespace System.Runtime.CompilerServices
{
    // Records need this marker, which .NET Framework lacks.
    internal static class IsExternalInit;
}
#endif
