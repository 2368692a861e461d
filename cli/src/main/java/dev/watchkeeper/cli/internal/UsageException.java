package dev.watchkeeper.cli.internal;

import dev.watchkeeper.runtime.internal.Text;
import java.util.function.Supplier;

/** The command line was wrong in a way that the parser could not see. */
final class UsageException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    UsageException(String message) {
        super(message);
    }

    /** Evaluates something that depends only on the command line. */
    static <V> V checking(Supplier<V> argument) {
        try {
            return argument.get();
        } catch (IllegalArgumentException e) {
            throw new UsageException(Text.of(e));
        }
    }
}
