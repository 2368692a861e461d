package dev.watchkeeper;

import dev.watchkeeper.controller.internal.Grant;
import dev.watchkeeper.controller.internal.Grants;
import dev.watchkeeper.transport.internal.Text;
import dev.watchkeeper.transport.internal.Threads;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What runs only while this process leads. It has stopped by the time that a revocation returns. */
final class Duties implements Grants.Listener {
    private static final Logger log = LoggerFactory.getLogger(Duties.class);

    private final Threads threads;
    private final Consumer<RuntimeException> onFailure;
    private final List<Callable<? extends AutoCloseable>> duties = new ArrayList<>();
    private final Deque<AutoCloseable> running = new ArrayDeque<>();
    private final AtomicReference<@Nullable Grant> wanted = new AtomicReference<>();
    private @Nullable Grant served;
    private boolean closed;

    Duties(Threads threads, Consumer<RuntimeException> onFailure) {
        this.threads = threads;
        this.onFailure = onFailure;
    }

    synchronized void add(Callable<? extends AutoCloseable> duty) {
        duties.add(duty);
        if (served != null) {
            start(duty);
        }
    }

    /** With sharding, the holder of the first shard leads. */
    @Override
    public void granted(Grant grant) {
        if (grant.shard() == 0) {
            wanted.set(grant);
            threads.execute(this::align);
        }
    }

    @Override
    public void revoked(Grant grant) {
        if (wanted.compareAndSet(grant, null)) {
            align();
        }
    }

    boolean isLeading() {
        Grant grant = wanted.get();
        return grant != null && grant.isValid();
    }

    synchronized void close() {
        closed = true;
        align();
    }

    private synchronized void align() {
        Grant target = closed ? null : wanted.get();
        if (Objects.equals(target, served)) {
            return;
        }
        while (!running.isEmpty()) {
            try {
                running.pop().close();
            } catch (Exception e) {
                log.warn("A leader's task did not stop cleanly", e);
            }
        }
        served = target;
        if (target != null) {
            duties.forEach(this::start);
        }
    }

    private void start(Callable<? extends AutoCloseable> duty) {
        try {
            running.push(duty.call());
        } catch (Exception e) {
            onFailure.accept(
                    e instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(Text.of(e), e));
        }
    }
}
