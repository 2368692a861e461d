package dev.watchkeeper.cli.explore.internal;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.internal.run.Front;
import dev.watchkeeper.testkit.internal.run.Subject;
import dev.watchkeeper.testkit.internal.run.Trial;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** One life of an operator that is a process. Whether it is at rest can only be guessed, from several signs. */
final class OperatorProcess implements Subject.Life {
    private static final Duration LONGEST_START = Duration.ofSeconds(55);
    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(100);

    /** The cluster takes its turn after this much silence, or after the longer time without any. */
    private static final Duration BETWEEN_REQUESTS = Duration.ofMillis(40);

    private static final Duration LONGEST_TURN = Duration.ofMillis(500);

    private final ProcessSubject subject;
    private final Front front;
    private final Traffic traffic;
    private final OperatorLog log;
    private final Process guard;
    private final QueueMetrics metrics = new QueueMetrics();
    private final long began = System.nanoTime();
    private List<ProcessHandle> processes = List.of();
    private @Nullable Trouble exit;
    private long turnBegan;
    private long lookedAt;
    private long lastSign = System.nanoTime();
    private Duration processorTime = Duration.ZERO;
    private Duration longestPause = Duration.ZERO;
    private boolean computing;
    private boolean retrying;

    OperatorProcess(ProcessSubject subject, Front front, Traffic traffic, OperatorLog log, Process guard) {
        this.subject = subject;
        this.front = front;
        this.traffic = traffic;
        this.log = log;
        this.guard = guard;
        front.onCrash(this::kill);
    }

    private boolean hasStarted() {
        return subject.ownerKinds().stream().anyMatch(front::reads);
    }

    private boolean isDead() {
        if (!front.isDead() && !guard.isAlive()) {
            if (!hasStarted()) {
                throw new ProcessSubject.NotStarted("the operator has ended with status " + guard.exitValue()
                        + " before it watched the samples" + log.tail());
            }
            exit = log.nextBug()
                    .orElseGet(() -> new Trouble(
                            Trouble.Sort.FAILING,
                            "The process",
                            "Exit",
                            "it has ended with status " + guard.exitValue(),
                            "Its last output:" + log.tail(),
                            1,
                            0));
            var unused = front.crash();
        }
        return front.isDead();
    }

    @Override
    public boolean isIdle() {
        if (isDead()) {
            return true;
        }
        if (!hasStarted() && Clock.SYSTEM.since(began).compareTo(LONGEST_START) > 0) {
            throw new ProcessSubject.NotStarted(
                    "the operator has not watched " + String.join(" or ", subject.ownerKinds()) + " after "
                            + LONGEST_START.toSeconds() + " s" + log.tail());
        }
        turnBegan = turnBegan == 0 ? System.nanoTime() : turnBegan;
        if (hasStarted()
                && (traffic.silence().compareTo(BETWEEN_REQUESTS) > 0
                        || Clock.SYSTEM.since(turnBegan).compareTo(LONGEST_TURN) > 0)) {
            turnBegan = 0;
            return true;
        }
        LockSupport.parkNanos(4_000_000);
        return false;
    }

    @Override
    public boolean mayStillAct(Duration quiet, Trial.Care care) {
        if (isDead()) {
            return true;
        }
        look();
        Patience patience = subject.patience;
        boolean working = Map.of(
                                Patience.Sign.REQUESTS,
                                traffic.silence().compareTo(BETWEEN_LOOKS) < 0,
                                Patience.Sign.PROCESSOR,
                                computing,
                                Patience.Sign.METRICS,
                                metrics.isWorking(),
                                Patience.Sign.RELIST,
                                front.awaitsRelist())
                        .entrySet()
                        .stream()
                        .filter(sign -> sign.getValue() && patience.heeds(sign.getKey(), quiet))
                        .count()
                > 0;
        patience.waited(quiet);
        lastSign = working ? System.nanoTime() : lastSign;
        Duration pause = Backoff.shorter(quiet, Clock.SYSTEM.since(lastSign));
        longestPause = quiet.isZero() ? Duration.ZERO : Backoff.longer(longestPause, pause);
        retrying = traffic.isRetryDue() || (retrying && !quiet.isZero());
        return pause.compareTo(patience.of(care, metrics.isFinished(), traffic.isRetryDue())) < 0;
    }

    @Override
    public boolean isFinished() {
        return metrics.isFinished();
    }

    @Override
    public void actedAfter(Duration quiet) {
        if (!retrying) {
            subject.patience.learn(longestPause);
        }
    }

    private void look() {
        Duration since = Clock.SYSTEM.since(lookedAt);
        if (lookedAt == 0 || since.compareTo(BETWEEN_LOOKS) >= 0) {
            if (processes.isEmpty()) {
                processes = guard.descendants().toList();
            }
            Duration used = processes.stream()
                    .flatMap(process -> process.info().totalCpuDuration().stream())
                    .reduce(Duration.ZERO, Duration::plus);
            computing = used.minus(processorTime).compareTo(Duration.ofMillis(25)) > 0;
            processorTime = used;
            metrics.refresh(processes);
            lookedAt = System.nanoTime();
        }
    }

    @Override
    public boolean hasSucceeded() {
        return traffic.hasWritten();
    }

    @Override
    public boolean reconciles(JsonNode sample) {
        String kind = sample.path("kind").asString();
        return subject.ownerKinds().contains(kind) && front.reads(kind);
    }

    @Override
    public List<Trouble> troubles(List<JsonNode> objects) {
        return Stream.concat(
                        log.nextBug().stream(),
                        front.refusals().stream()
                                .map(refusal -> new Trouble(
                                        Trouble.Sort.FAILING,
                                        "The process",
                                        refusal.reason(),
                                        Text.of(refusal),
                                        "",
                                        1,
                                        0)))
                .toList();
    }

    @Override
    public Optional<Trouble> exit() {
        return Optional.ofNullable(exit);
    }

    /** With all that it has started, as the command may be a script. */
    private void kill() {
        guard.descendants().toList().forEach(ProcessHandle::destroyForcibly);
        IOUtils.closeQuietly(guard.getOutputStream());
        guard.onExit().join();
    }

    @Override
    public void stop() {
        var unused = front.crash();
        subject.ended(log);
        traffic.freeLocks();
    }
}
