package dev.watchkeeper.runtime.internal;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/**
 * The troubles of one controller, index, handler, store or the like, each under an id, from its first report until it
 * is cleared. Whatever fails or waits is reported here, and only here is it logged. Thread-safe, given one reporter for
 * each id at a time.
 */
public final class Troubles {

    private static final int FRAMES = 20;
    private static final int CAUSES = 4;

    /** The frames from here on are the same for every failure. */
    private static final String CALLER = "dev.watchkeeper.controller.internal.reconcile.Turn";

    /** Its many frames would push out the user's. */
    private static final Pattern WRITE_PATH = Pattern.compile("dev\\.watchkeeper\\.(client|transport)\\.internal\\.");

    private final String owner;
    private final Logger log;
    private final Clock clock;
    private final ThrottledLog repeats;
    private final Map<Object, Trouble> open = new ConcurrentHashMap<>();

    public Troubles(String owner, Scheduler scheduler) {
        this(owner, scheduler.logOf(Troubles.class), scheduler.clock());
    }

    public Troubles(String owner, Logger log, Clock clock) {
        this.owner = owner;
        this.log = log;
        this.clock = clock;
        repeats = ThrottledLog.perSubject(log, clock);
    }

    /** A failure of something other than an object. */
    public void failed(Object id, Trouble.Sort sort, String subject, Throwable thrown) {
        log(id, report(id, sort, subject, "", Text.of(thrown, SecretValues.current()), thrown), thrown, false);
    }

    /** A trouble whose cause says all that there is to say. */
    public Trouble report(Object id, Trouble.Sort sort, String subject, String cause) {
        return report(id, sort, subject, "", cause, null);
    }

    /** {@code thrown} is null for a wait. A wait that the runtime imposes leaves the count of failures as it is. */
    public Trouble report(
            Object id, Trouble.Sort sort, String subject, String reason, String cause, @Nullable Throwable thrown) {
        Trouble before = open.get(id);
        boolean continues = before != null && before.sort().isCleanup() == sort.isCleanup();
        int failures =
                continues && (thrown != null || sort == Trouble.Sort.HELD_UP || sort == Trouble.Sort.CLEANUP_FAILING)
                        ? requireNonNull(before).failures()
                        : 0;
        var trouble = new Trouble(
                sort,
                subject,
                reason,
                SecretValues.current().hideIn(cause),
                thrown == null ? "" : stackOf(thrown),
                failures + (thrown == null ? 0 : 1),
                before != null && before.sort().code.equals(sort.code) ? before.since() : clock.nanos());
        open.put(id, trouble);
        return trouble;
    }

    /** Unless it is {@code news}, each subject is logged twice a minute at most. */
    public void log(Object id, Trouble trouble, @Nullable Throwable withStack, boolean news) {
        String line = lineOf(trouble);
        if (news) {
            log.warn(line, withStack == null ? null : SecretValues.current().hideIn(withStack));
        } else {
            repeats.warn(id, line, withStack);
        }
    }

    private String lineOf(Trouble trouble) {
        if (!trouble.stack().isEmpty()) {
            return owner + " failed on " + trouble.subject() + " (attempt " + trouble.failures() + "): "
                    + trouble.cause();
        }
        return trouble.sort().doing.isEmpty()
                ? (owner + " " + trouble.subject()).strip() + ": " + trouble.cause() + "; retrying"
                : owner + ": " + trouble.subject() + " is " + trouble.sort().doing + ": " + trouble.cause();
    }

    /** For an owner that uses one id. */
    public Optional<Trouble> any() {
        return open.values().stream().findAny();
    }

    public @Nullable Trouble find(Object id) {
        return open.get(id);
    }

    public void clear(Object id) {
        open.remove(id);
    }

    public long count(String state) {
        return open.values().stream()
                .filter(trouble -> trouble.sort().state().equals(state))
                .count();
    }

    public List<Trouble> all() {
        return List.copyOf(open.values());
    }

    /** Interned, as a hundred thousand objects may fail in the same place. */
    private static String stackOf(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(CAUSES)
                .map(cause -> cause.getClass().getName()
                        + Arrays.stream(cause.getStackTrace())
                                .takeWhile(frame -> !(frame.getClassName().equals(CALLER)
                                        && frame.getMethodName().equals("call")))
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
