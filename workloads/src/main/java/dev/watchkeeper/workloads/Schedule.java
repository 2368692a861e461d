package dev.watchkeeper.workloads;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Makes a child, such as a Job, at each time of a cron expression. Immutable.
 *
 * <pre>{@code
 * Schedule.of("backup", "30 2 * * *", ZoneId.of("Europe/Berlin")).run(context, Job.class, time -> backupJob());
 * }</pre>
 *
 * The child is named after its time, and the last time is kept in an annotation of the owner. So a restart repeats no
 * run. After a downtime, only the last of the missed runs is made.
 */
public final class Schedule {
    private static final String LABEL = "watchkeeper.dev/schedule";

    /** A Job's name is the value of a label. */
    private static final int LONGEST_NAME = 63;

    private final String name;
    private final @Nullable CronTimes times;
    private final Duration lateness;
    private final boolean suspended;

    private Schedule(String name, @Nullable CronTimes times, Duration lateness, boolean suspended) {
        this.suspended = suspended;
        this.name = name;
        this.times = times;
        this.lateness = lateness;
    }

    /** Adds the right that {@link #run} needs to the derived role. The controller must also own the children's kind. */
    public static void declare(ControllerBuilder<?> controller, Class<? extends HasMetadata> owner) {
        controller.needs(owner, "patch");
    }

    /**
     * One of an owner's schedules.
     *
     * @param name tells it from the owner's others: up to 20 lower-case letters, digits and dashes
     * @param cron five fields, as in a CronJob, or a word such as {@code @daily}; null or blank for no runs
     * @throws TerminalException if the expression is malformed, or names a day that never comes
     */
    public static Schedule of(String name, @Nullable String cron, ZoneId zone) {
        if (!name.matches("[a-z0-9]([a-z0-9-]{0,18}[a-z0-9])?")) {
            throw new IllegalArgumentException(
                    "a schedule's name takes up to 20 lower-case letters, digits and dashes, not '"
                            + Text.line(name, 100) + "'");
        }
        return new Schedule(
                name,
                cron == null || cron.isBlank() ? null : new CronTimes(cron, zone),
                ChronoUnit.FOREVER.getDuration(),
                false);
    }

    /** A run that cannot start within this time is skipped, with the Warning {@code RunMissed}. */
    public Schedule startingWithin(Duration limit) {
        if (limit.toSeconds() < 10) {
            throw new IllegalArgumentException("a run needs at least 10 s to start, not " + limit);
        }
        return new Schedule(name, times, limit, suspended);
    }

    /** While true, no run starts. The last of the runs that are missed meanwhile is made afterwards. */
    public Schedule suspended(boolean forNow) {
        return new Schedule(name, times, lateness, forNow);
    }

    /**
     * Makes the child if a run is due. The owner is reconciled again at the next time, however this reconcile ends.
     * Call it in every reconcile, before any step that can wait.
     *
     * @param child is given the scheduled time. Its name is set for it, and {@code prune} spares it.
     */
    public <R extends HasMetadata> void run(Context<?> context, Class<R> type, Function<Instant, R> child) {
        List<Snapshot<R>> runs = context.related(type).stream()
                .filter(made -> name.equals(made.labels().get(LABEL)))
                .toList();
        runs.forEach(made -> context.keep(made.kind(), made.key()));
        Map<String, HasMetadata> deferred = new TreeMap<>();
        runs.stream().filter(DeferredTtl::isDeferred).forEach(made -> deferred.put(made.name(), made.decode()));
        if (times == null) {
            Annotations.set(context, context.snapshot().decode(), annotation(), null);
        } else {
            Instant now = context.now();
            Instant next = times.next(now);
            ((Turn<?>) context).wakeWithin(Duration.between(now, next));
            // The last leader's clock may have been ahead of ours.
            deferred.remove(nameFor(context.snapshot().name(), next));
            runIfDue(context, type, child, times.latest(now), now)
                    .ifPresent(made -> deferred.put(made.getMetadata().getName(), made));
        }
        deferred.values().forEach(recorded -> DeferredTtl.restore(context, recorded));
    }

    private <R extends HasMetadata> Optional<R> runIfDue(
            Context<?> context, Class<R> type, Function<Instant, R> child, Instant due, Instant now) {
        // A run that has been made must be recorded, also if it is the reason for the suspension.
        boolean heldBack = suspended && !isMade(context, type, due);
        if (!isBehind(context.snapshot().decode(), due, heldBack)) {
            return Optional.empty();
        }
        // A cache may not show yet what the last leader has recorded.
        return context.fetch(context.snapshot().kind(), context.snapshot().key())
                .filter(live ->
                        live.getMetadata().getUid().equals(context.snapshot().uid()) && isBehind(live, due, heldBack))
                .flatMap(live -> {
                    Optional<R> made =
                            lastRun(live).flatMap(last -> start(context, type, child, due, Duration.between(due, now)));
                    Annotations.set(context, live, annotation(), due + " " + times);
                    return made;
                });
    }

    private <R extends HasMetadata> Optional<R> start(
            Context<?> context, Class<R> type, Function<Instant, R> child, Instant due, Duration late) {
        String childName = nameFor(context.snapshot().name(), due);
        if (late.compareTo(lateness) <= 0) {
            return Optional.of(context.ensure(type, childName, () -> {
                // The function may return one instance to every worker.
                JsonCodec classes = ((Turn<?>) context).client().classes();
                R made = Codec.decode(classes, Kind.of(type), new Key("", childName), classes.encode(child.apply(due)));
                made.setMetadata(new ObjectMetaBuilder(requireNonNullElse(made.getMetadata(), new ObjectMeta()))
                        .withName(childName)
                        .addToLabels(LABEL, name)
                        .build());
                return made instanceof Job job ? type.cast(DeferredTtl.defer(job)) : made;
            }));
        }
        if (!isMade(context, type, due)) {
            context.warning(
                    "RunMissed",
                    "The " + name + " of " + due + " is skipped, as it is " + late.toSeconds() + " s late");
        }
        return Optional.empty();
    }

    private boolean isMade(Context<?> context, Class<? extends HasMetadata> type, Instant time) {
        String childName = nameFor(context.snapshot().name(), time);
        return context.related(type).stream().anyMatch(made -> made.name().equals(childName));
    }

    /** Part of what is stored: under another formula, a run that has been made but not recorded would be repeated. */
    private String nameFor(String owner, Instant time) {
        String suffix = "-" + name + "-" + time.getEpochSecond() / 60;
        if (owner.length() + suffix.length() <= LONGEST_NAME) {
            return owner + suffix;
        }
        String hash = "%08x".formatted(owner.hashCode());
        return owner.substring(0, LONGEST_NAME - suffix.length() - hash.length()) + hash + suffix;
    }

    private String annotation() {
        return LABEL + "-" + name;
    }

    private boolean isBehind(HasMetadata owner, Instant due, boolean heldBack) {
        return lastRun(owner).map(last -> !heldBack && due.isAfter(last)).orElse(true);
    }

    /** Empty for a schedule that is new or has changed, whose earlier times were never asked for. */
    private Optional<Instant> lastRun(HasMetadata owner) {
        String[] record =
                requireNonNullElse(Annotations.get(owner, annotation()), "").split(" ", 2);
        try {
            return record.length == 2 && record[1].equals(String.valueOf(times))
                    ? Optional.of(Instant.parse(record[0]))
                    : Optional.empty();
        } catch (DateTimeParseException editedByHand) {
            return Optional.empty();
        }
    }
}
