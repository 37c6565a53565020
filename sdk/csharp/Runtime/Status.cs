using System;

namespace Throng
{
    /// <summary>As in throng.h, which explains each. Those from 20 up say why a session has ended.</summary>
    public enum Status
    {
        Ok, NullPointer, InvalidArgument, BadLevel, BadTicket, Socket, NotPlaying, NotFound, TooManyActions, Panic,
        TicketExpired = 20, NoAnswer, Unavailable, WrongLevel, WrongVersion, Kicked, Replaced, TimedOut, LoggedOut, Closed,
    }

    public sealed class ThrongException : Exception
    {
        internal ThrongException(Status status, string message) : base(message) => Status = status;

        public Status Status { get; }
    }
}
