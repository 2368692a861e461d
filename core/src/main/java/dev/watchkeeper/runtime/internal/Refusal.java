package dev.watchkeeper.runtime.internal;

import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Why something may not be done now. */
public record Refusal(Reason reason, String message) {
    public static final Refusal BEHIND = Reason.NOT_CURRENT.because("waiting for its caches");
    public static final Refusal LEASE_LOST = Reason.LAPSED.because("this process has lost its Lease");

    /** The first four say that the key is not ours to work on. With the others it is, and has to wait. */
    public enum Reason {
        NOT_HELD("NotHeld"),
        HANDING_OVER("HandingOver"),
        LAPSED("LeaseLost"),
        ENDED("Ended"),
        STILL_RUNNING("StillRunning"),
        NOT_CURRENT("CacheNotCurrent"),
        MEMBER_UNAVAILABLE("MemberUnavailable"),
        DELETING("Deleting"),
        REPLACING("Replacing");

        /** For a condition or an Event. */
        public final String word;

        Reason(String word) {
            this.word = word;
        }

        public boolean isWait() {
            return compareTo(ENDED) > 0;
        }

        public Refusal because(String message) {
            return new Refusal(this, message);
        }
    }

    /** Carries a refusal through users' code, to which it is an {@link IllegalStateException}. */
    public static final class Thrown extends IllegalStateException {
        private static final long serialVersionUID = 1L;
        private final Reason reason;

        public Thrown(Reason reason, String message) {
            super(message);
            this.reason = reason;
        }
    }

    /** The wait that caused a failure, if one did, through whatever users' code has wrapped it in. */
    public static Optional<Refusal> waitIn(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(8)
                .flatMap(cause -> cause instanceof Thrown thrown && thrown.reason.isWait()
                        ? Stream.of(thrown.reason.because(Text.of(thrown)))
                        : Stream.empty())
                .findFirst();
    }
}
