package dev.watchkeeper.informer.internal.delivery;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.internal.IndexedStore;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Posts one informer's changes to its mailboxes.
 *
 * <p>A store is changed and the changes are posted in one step under this object's lock, and a new mailbox is filled
 * under the same lock. So each handler sees every state once, whenever it joins. Readers never take the lock.
 */
public final class Dispatcher<T extends HasMetadata> {
    /** Takes a change, or a position to resume from, or both. */
    public interface Outlet<T extends HasMetadata> {
        void accept(@Nullable Change<T> change, String position);
    }

    private final String subject;
    private final Scheduler scheduler;
    private final ProgressLog<T> progress;

    /** If so, the progress is what the one subscriber has acknowledged; if not, only a copy of the cache. */
    private final boolean durable;

    private final Undecodables undecodables;
    private final Consumer<StateException> onRefusal;
    private final Set<Mailbox<T>> mailboxes = new CopyOnWriteArraySet<>();
    private final CompletableFuture<Boolean> synced = new CompletableFuture<>();
    private final LongAdder gaps = new LongAdder();
    private final LongAdder inferredDeletes = new LongAdder();
    private volatile @Nullable Trouble refusal;

    @GuardedBy("this")
    private CompletableFuture<?> idle = CompletableFuture.completedFuture(true);

    @GuardedBy("this")
    private final Set<Input> inputs = new LinkedHashSet<>();

    @GuardedBy("this")
    private boolean inputsKnown;

    public Dispatcher(
            String subject,
            Scheduler scheduler,
            ProgressLog<T> progress,
            boolean durable,
            Undecodables undecodables,
            Consumer<StateException> onRefusal) {
        this.subject = subject;
        this.scheduler = scheduler;
        this.progress = progress;
        this.durable = durable;
        this.undecodables = undecodables;
        this.onRefusal = onRefusal;
    }

    /** One namespace's way in. */
    public final class Input {
        private final String namespace;
        private final IndexedStore<T> store;
        private volatile boolean current;
        private volatile boolean closed;

        private Input(String namespace, IndexedStore<T> store) {
            this.namespace = namespace;
            this.store = store;
        }

        public String namespace() {
            return namespace;
        }

        public IndexedStore<T> store() {
            return store;
        }

        public boolean isSynced() {
            return current;
        }

        public boolean isClosed() {
            return closed;
        }

        public ProgressLog.@Nullable Restored<T> restore() throws IOException {
            return progress.restore(namespace);
        }

        /** Holds up the watch while a handler that wants every change is behind. */
        public void awaitRoom() {
            try {
                for (Mailbox<T> mailbox : mailboxes) {
                    mailbox.awaitRoom();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }

        /** Runs an update of the store, which runs no user code. With {@code proves}, the store is then synced. */
        public void publish(boolean proves, Consumer<Outlet<T>> update) {
            Dispatcher.this.publish(this, proves, update);
        }

        public void refuse(StateException cause) {
            refusal = Trouble.of(
                    Trouble.Sort.STORE,
                    subject,
                    Text.of(cause),
                    scheduler.clock().nanos());
            synced.completeExceptionally(cause);
            mailboxes.forEach(mailbox -> mailbox.refuse(cause));
            onRefusal.accept(cause);
        }

        public void close() {
            remove(this);
        }
    }

    public synchronized Input add(String namespace, IndexedStore<T> store) {
        var input = new Input(namespace, store);
        inputs.add(input);
        return input;
    }

    /** Until this is called, more inputs are expected, and the informer cannot be synced. */
    public synchronized void inputsComplete() {
        inputsKnown = true;
        announceIfSynced();
    }

    private synchronized void remove(Input input) {
        input.closed = true;
        if (inputs.remove(input) && input.current) {
            for (Packed<T> object : input.store.watched()) {
                undecodables.changed(object.key(), null);
                mailboxes.forEach(mailbox -> mailbox.post(
                        new Change.Deleted<>(object, Change.Cause.LEFT_SCOPE, true, false), input.namespace, null));
            }
        }
    }

    private synchronized void publish(Input input, boolean proves, Consumer<Outlet<T>> update) {
        if (input.closed) {
            return;
        }
        boolean wasSynced = input.current;
        update.accept((change, position) -> {
            if (!durable) {
                progress.record(change, input.namespace, position);
            }
            // What leads up to the first proven state concerns only a subscriber that knew the state before.
            if (wasSynced || durable) {
                post(change, input.namespace, position);
            }
        });
        if (proves && !wasSynced) {
            // Before the input counts as synced, so that no handler looks ready until it has had the first state.
            mailboxes.forEach(Mailbox::expectInitial);
            input.current = true;
            for (Mailbox<T> mailbox : mailboxes) {
                if (!durable) {
                    postInitial(input, mailbox);
                }
                mailbox.postedInitial();
            }
            announceIfSynced();
        }
    }

    private void post(@Nullable Change<T> change, String namespace, @Nullable String position) {
        if (change instanceof Change.Gap) {
            gaps.increment();
        } else if (change instanceof Change.Deleted<T> deleted) {
            inferredDeletes.add(deleted.inferred() ? 1 : 0);
            undecodables.changed(deleted.object().key(), null);
        } else if (change instanceof Change.Updated<T> updated) {
            undecodables.changed(updated.object().key(), updated.object());
        }
        for (Mailbox<T> mailbox : mailboxes) {
            mailbox.post(change, namespace, position);
        }
    }

    private void postInitial(Input input, Mailbox<T> mailbox) {
        List<Packed<T>> objects = input.store.watched();
        objects.sort(Comparator.comparing(Packed::key));
        objects.forEach(object -> mailbox.post(new Change.Added<>(object, true, false, false), input.namespace, null));
    }

    @GuardedBy("this")
    private void announceIfSynced() {
        if (!synced.isDone() && inputsKnown && inputs.stream().allMatch(Input::isSynced)) {
            post(new Change.Synced<>(size()), "", null);
            synced.complete(true);
        }
    }

    @GuardedBy("this")
    private int size() {
        return inputs.stream().mapToInt(input -> input.store.size()).sum();
    }

    public synchronized Mailbox<T> subscribe(
            DeliverySpec delivery, Handler<T> handler, Backlog.Merging merging, Permit permit) {
        var mailbox =
                new Mailbox<>(subject, delivery, handler, merging, progress, permit, scheduler, mailboxes::remove);
        mailboxes.add(mailbox);
        inputs.stream().filter(Input::isSynced).forEach(input -> postInitial(input, mailbox));
        mailbox.postedInitial();
        if (isSynced()) {
            mailbox.post(new Change.Synced<>(size()), "", null);
        }
        mailbox.everyResync(() -> resync(mailbox));
        return mailbox;
    }

    private synchronized void resync(Mailbox<T> mailbox) {
        inputs.stream()
                .filter(Input::isSynced)
                .forEach(input ->
                        input.store.watched().forEach(object -> mailbox.post(new Change.Resynced<>(object), "", null)));
    }

    public List<InformerStatus.HandlerStatus> handlers() {
        return mailboxes.stream().map(Mailbox::status).toList();
    }

    public boolean isSynced() {
        return refusal == null && synced.getNow(false);
    }

    public boolean awaitSync(Duration timeout) throws InterruptedException {
        return Mailbox.await(synced, timeout);
    }

    /** Its handlers' and its store's, and then {@code ofInputs}. Once stored state is refused, nothing else matters. */
    public List<Trouble> troubles(Stream<Trouble> ofInputs) {
        Trouble refused = refusal;
        Stream<Optional<Trouble>> own =
                Stream.concat(mailboxes.stream().map(Mailbox::trouble), Stream.of(progress.trouble()));
        return refused != null
                ? List.of(refused)
                : Stream.concat(own.flatMap(Optional::stream), ofInputs).toList();
    }

    public long gaps() {
        return gaps.sum();
    }

    public long inferredDeletes() {
        return inferredDeletes.sum();
    }

    /** Stops delivery without a word to the handlers, and completes when no call of one is under way. */
    public synchronized CompletableFuture<?> close() {
        inputs.forEach(input -> input.closed = true);
        List<Mailbox<T>> open = List.copyOf(mailboxes);
        open.forEach(Mailbox::close);
        synced.complete(false);
        idle = CompletableFuture.allOf(open.stream().map(Mailbox::stopped).toArray(CompletableFuture<?>[]::new));
        return idle;
    }

    /** What {@link #close()} has returned. */
    public synchronized CompletableFuture<?> idle() {
        return idle;
    }
}
