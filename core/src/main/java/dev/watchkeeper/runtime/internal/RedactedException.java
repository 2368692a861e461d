package dev.watchkeeper.runtime.internal;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Stands in for an exception whose message must not be logged. It has that exception's frames, and names its class. */
final class RedactedException extends Exception {
    private static final long serialVersionUID = 1L;

    private RedactedException(Throwable original, UnaryOperator<String> hide, Set<Throwable> seen) {
        super(hide.apply(original.toString()));
        setStackTrace(original.getStackTrace());
        if (original.getCause() != null && seen.add(original.getCause())) {
            initCause(new RedactedException(original.getCause(), hide, seen));
        }
        Stream.of(original.getSuppressed())
                .filter(seen::add)
                .forEach(suppressed -> addSuppressed(new RedactedException(suppressed, hide, seen)));
    }

    static Throwable of(Throwable original, UnaryOperator<String> hide) {
        Set<Throwable> all = Collections.newSetFromMap(new IdentityHashMap<>());
        all.add(original);
        var copy = new RedactedException(original, hide, all);
        return all.stream()
                        .map(Throwable::toString)
                        .allMatch(text -> hide.apply(text).equals(text))
                ? original
                : copy;
    }
}
