package dev.watchkeeper.controller.internal.reconcile;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Clock;
import java.util.Arrays;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An object whose reconcile keeps failing, or whose cleanup has not finished.
 *
 * @param since a {@link Clock#nanos()}
 * @param stack classes and frames, without messages
 */
public record FailingObject(Key key, boolean cleanup, int failures, long since, String message, String stack) {
    private static final int FRAMES = 20;
    private static final int CAUSES = 4;

    /** The frames from here on are the same for every failure. */
    private static final String CALLER = FailingObject.class.getPackageName() + ".Reconciliation";

    /** Its many frames would push out the user's. */
    private static final Pattern WRITE_PATH = Pattern.compile("dev\\.watchkeeper\\.(client|transport)\\.internal\\.");

    /** Interned, as a hundred thousand objects may fail in the same place. */
    static String stackOf(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(CAUSES)
                .map(cause -> cause.getClass().getName()
                        + Arrays.stream(cause.getStackTrace())
                                .takeWhile(frame -> !frame.getClassName().equals(CALLER))
                                .filter(frame -> !WRITE_PATH
                                        .matcher(frame.getClassName())
                                        .lookingAt())
                                .limit(FRAMES)
                                .map(frame -> "\n  at " + frame)
                                .collect(Collectors.joining()))
                .collect(Collectors.joining("\ncaused by "))
                .intern();
    }
}
