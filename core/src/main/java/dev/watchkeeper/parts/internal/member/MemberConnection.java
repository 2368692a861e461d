package dev.watchkeeper.parts.internal.member;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.controller.Action;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.ForwardingCall;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Bytes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The way to a member cluster. A reconcile waits only briefly for it: a request that takes longer goes on by itself,
 * and the member counts as stalled until it answers again. One that proves to be slow rather than hung is given more
 * time.
 */
public final class MemberConnection implements Transport {
    private static final Duration LEAST_PATIENCE = Duration.ofSeconds(1);
    private static final Duration SLOWNESS_REMEMBERED = Duration.ofMinutes(10);
    private static final Duration BETWEEN_PROBES = Duration.ofSeconds(1);

    private record Answer(
            int status, byte[] body, @Nullable ApiException failure, List<String> warnings, boolean hasNewCredentials)
            implements Call {
        @Override
        public <R> R read(Reader<R> reader) {
            if (failure != null) {
                throw failure;
            }
            try {
                return reader.read(new ByteArrayInputStream(body));
            } catch (IOException e) {
                throw new ApiException(0, "", Text.of(e), Duration.ZERO);
            }
        }
    }

    private final Transport wire;
    private final Scheduler scheduler;
    private final Clock clock;

    @SuppressWarnings("ThreadLocalUsage") // Each member has its own visitors.
    private final ThreadLocal<Boolean> visiting = ThreadLocal.withInitial(() -> false);

    private final Troubles troubles;
    private final AtomicBoolean probing = new AtomicBoolean();
    private volatile Duration patience = LEAST_PATIENCE;
    private volatile long lastSlowAt;
    private volatile boolean closed;

    public MemberConnection(Transport wire, Scheduler scheduler) {
        this.wire = wire;
        this.scheduler = scheduler;
        clock = scheduler.clock();
        troubles = new Troubles("A member", scheduler);
    }

    Optional<Trouble> trouble() {
        return troubles.any();
    }

    boolean isStalled() {
        return trouble()
                .filter(found -> found.sort() == Trouble.Sort.MEMBER_SILENT)
                .isPresent();
    }

    /** The requests that this thread makes meanwhile are a reconcile's. */
    <V> void visit(Action<V> action, V argument) throws Exception {
        boolean before = visiting.get();
        visiting.set(true);
        try {
            action.run(argument);
        } finally {
            visiting.set(before);
        }
    }

    @Override
    public Call send(Request request) {
        if (!visiting.get()) {
            return wire.send(request);
        }
        request.guard().run();
        if (isStalled()) {
            throw stalled(request);
        }
        var answer = new CompletableFuture<Answer>();
        scheduler.execute(() -> {
            try {
                Answer result = exchange(request);
                synchronized (this) {
                    note(result);
                    answer.complete(result);
                }
            } catch (RuntimeException e) {
                answer.completeExceptionally(e);
                probeSoon();
            }
        });
        Deadline deadline = Deadline.after(
                clock, clock.since(lastSlowAt).compareTo(SLOWNESS_REMEMBERED) < 0 ? patience : LEAST_PATIENCE);
        return new ForwardingCall() {
            @Override
            protected Call delegate() {
                return await(request, answer, deadline);
            }

            @Override
            public <R> R read(Reader<R> reader) {
                return delegate().read(reader);
            }

            @Override
            public List<String> warnings() {
                return answer.isDone() ? delegate().warnings() : List.of();
            }

            @Override
            public boolean hasNewCredentials() {
                return answer.isDone() && delegate().hasNewCredentials();
            }

            @Override
            public void close() {}
        };
    }

    private Answer await(Request request, CompletableFuture<Answer> answer, Deadline deadline) {
        try {
            if (!answer.isDone()) {
                clock.await(answer, deadline.remaining());
            }
            synchronized (this) {
                if (!answer.isDone()) {
                    troubles.report(this, Trouble.Sort.MEMBER_SILENT, "", request + " has had no answer");
                    throw stalled(request);
                }
            }
            return answer.join();
        } catch (InterruptedException e) {
            throw Failures.interrupted(request);
        } catch (CompletionException e) {
            throw (RuntimeException) requireNonNull(e.getCause());
        }
    }

    private static ApiException stalled(Request request) {
        return Failures.unanswered(request, "the member", new SocketTimeoutException());
    }

    private Answer exchange(Request request) {
        long began = clock.nanos();
        try (Call call = wire.send(request)) {
            int status = call.status();
            byte[] body = new byte[0];
            ApiException refusal = null;
            try {
                body = call.read(in -> in.readNBytes(Bytes.MAX_LENGTH + 1));
            } catch (ApiException e) {
                refusal = e;
            }
            Duration enough = clock.since(began).multipliedBy(2);
            if (enough.compareTo(LEAST_PATIENCE) > 0 && status < 500 && (refusal == null || refusal.code() != 0)) {
                patience = clock.since(lastSlowAt).compareTo(SLOWNESS_REMEMBERED) < 0
                        ? Backoff.longer(patience, enough)
                        : enough;
                lastSlowAt = clock.nanos();
            }
            return new Answer(status, body, refusal, call.warnings(), call.hasNewCredentials());
        } catch (ApiException e) {
            return new Answer(e.code(), new byte[0], e, List.of(), false);
        }
    }

    private synchronized void note(Answer answer) {
        ApiException failure = answer.failure();
        if (failure == null || (failure.code() != 0 && failure.code() < 502)) {
            troubles.clear(this);
        } else {
            Trouble.Sort sort = Failures.isStall(failure) ? Trouble.Sort.MEMBER_SILENT : Trouble.Sort.MEMBER_AWAY;
            troubles.report(this, sort, "", Text.of(failure));
            probeSoon();
        }
    }

    private void probeSoon() {
        if (!closed && trouble().isPresent() && probing.compareAndSet(false, true)) {
            var unused = scheduler.executeAfter(BETWEEN_PROBES, () -> {
                Answer answer;
                try {
                    answer = exchange(Request.get("/version"));
                } finally {
                    probing.set(false);
                }
                note(answer);
            });
        }
    }

    @Override
    public void close() {
        closed = true;
        wire.close();
    }
}
