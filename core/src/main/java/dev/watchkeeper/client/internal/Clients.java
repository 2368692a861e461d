package dev.watchkeeper.client.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.CacheView;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.client.internal.write.CachingWriter;
import dev.watchkeeper.client.internal.write.ConditionsWriter;
import dev.watchkeeper.client.internal.write.Destination;
import dev.watchkeeper.client.internal.write.EchoWriter;
import dev.watchkeeper.client.internal.write.EmptyFieldWriter;
import dev.watchkeeper.client.internal.write.FencingWriter;
import dev.watchkeeper.client.internal.write.HandOverWriter;
import dev.watchkeeper.client.internal.write.HttpWriter;
import dev.watchkeeper.client.internal.write.IdentityWriter;
import dev.watchkeeper.client.internal.write.LiveReader;
import dev.watchkeeper.client.internal.write.MarkCheckWriter;
import dev.watchkeeper.client.internal.write.ObjectRequests;
import dev.watchkeeper.client.internal.write.OwningWriter;
import dev.watchkeeper.client.internal.write.PreconditionWriter;
import dev.watchkeeper.client.internal.write.RecordingWriter;
import dev.watchkeeper.client.internal.write.RequestLog;
import dev.watchkeeper.client.internal.write.RetiredVersionWriter;
import dev.watchkeeper.client.internal.write.SkippingWriter;
import dev.watchkeeper.client.internal.write.TakeOverWriter;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.client.internal.write.WriteMemory;
import dev.watchkeeper.client.internal.write.WriteScope;
import dev.watchkeeper.client.internal.write.Writer;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts the write path together, for one cluster. The chain is built from its end, so a write passes the writers from
 * the last here to the first.
 */
public final class Clients {
    private static final String PLAIN_FIELD_MANAGER = "watchkeeper";

    private final RestClient server;
    private final InformerRegistry informers;
    private final JsonCodec classes;
    private final Scheduler scheduler;
    private final String defaultNamespace;
    private final LiveReader.Refusals refusals;
    private final Destination destination;
    private final Set<Consumer<Target.Id>> writeListeners;

    public Clients(
            RestClient server,
            InformerRegistry informers,
            JsonCodec classes,
            Scheduler scheduler,
            String defaultNamespace,
            Destination destination) {
        this(server, informers, classes, scheduler, defaultNamespace, destination, new CopyOnWriteArraySet<>());
    }

    private Clients(
            RestClient server,
            InformerRegistry informers,
            JsonCodec classes,
            Scheduler scheduler,
            String defaultNamespace,
            Destination destination,
            Set<Consumer<Target.Id>> writeListeners) {
        this.writeListeners = writeListeners;
        this.destination = destination;
        this.server = server;
        this.informers = informers;
        this.classes = classes;
        this.scheduler = scheduler;
        this.defaultNamespace = defaultNamespace;
        refusals = new LiveReader.Refusals(scheduler.clock());
    }

    public Clients endingIn(Destination other) {
        return new Clients(
                server, informers, other.observing(classes), scheduler, defaultNamespace, other, writeListeners);
    }

    public RestClient server() {
        return server;
    }

    /** They hear of each object that a write was aimed at, once that has ended in whatever way. */
    public Set<Consumer<Target.Id>> writeListeners() {
        return writeListeners;
    }

    public JsonCodec classes() {
        return classes;
    }

    /** For use outside a reconcile: no owner, no skipping and no fence. */
    public LiveClient plain() {
        return plain(new RequestLog(), false);
    }

    public LiveClient plain(RequestLog log, boolean dryRun) {
        var requests = requests(log);
        CacheView anyCache = (target, labels) -> informers.cached(target.kind(), target.key()).stream()
                .filter(cached -> !cached.isPartial())
                .findFirst()
                .map(Observed::cached)
                .orElse(null);
        var reader = new LiveReader(requests, informers, refusals);
        Writer http = last(requests, PLAIN_FIELD_MANAGER, dryRun, () -> "The manager's client");
        Writer writer = new EmptyFieldWriter(
                dryRun || destination.isDryRun(),
                dryRun ? http : new CachingWriter(informers, reader, writeListeners, http));
        writer = new ConditionsWriter(PLAIN_FIELD_MANAGER, writer);
        writer = dryRun ? writer : new TakeOverWriter(Set.of(), PLAIN_FIELD_MANAGER, target -> false, writer);
        writer = new PreconditionWriter(
                anyCache,
                reader,
                write -> write.isStatus()
                        ? !write.uid().isEmpty()
                        : write.target().kind().name().equals("Secret"),
                writer);
        return new LiveClient(requests, informers, classes, defaultNamespace, writer, () -> plain(log, true));
    }

    private ObjectRequests requests(RequestLog log) {
        return new ObjectRequests(server, scheduler.clock(), log, destination);
    }

    private Writer last(ObjectRequests requests, String fieldManager, boolean dryRun, Supplier<String> name) {
        Writer http = new HttpWriter(requests, fieldManager, dryRun || isDryRun());
        return dryRun ? destination.trying(http) : destination.writer(http, fieldManager, requests::get, name);
    }

    public boolean isDryRun() {
        return destination.isDryRun();
    }

    public Session open(WriteScope scope) {
        return new Session(scope);
    }

    /** One reconcile's clients. */
    public final class Session {
        private final WriteScope scope;
        private final ObjectRequests requests;
        private final LiveReader reader;
        private final OwnerCheck ownerCheck;
        private final LiveClient owning;

        private Session(WriteScope scope) {
            this.scope = scope;
            requests = requests(scope.log());
            reader = new LiveReader(requests, informers, refusals);
            Snapshot<?> owner = scope.we().owner();
            ownerCheck = scope.ownerCheck()
                    .apply(new OwnerCheck(owner, () -> read(owner.kind(), owner.key()), scheduler.clock()));
            owning = client(true, false);
        }

        public WriteScope scope() {
            return scope;
        }

        public LiveClient owning() {
            return owning;
        }

        public LiveClient unowned() {
            return client(false, false);
        }

        public OwnerCheck ownerCheck() {
            return ownerCheck;
        }

        /** Asks the server, and shows the answer in the caches. Null if we may not read it. */
        public @Nullable Observed read(Kind<?> kind, Key key) {
            Target<?> target = new Target<>(kind, server.discovery().resolve(kind), key);
            return requests.noting(() -> Optional.ofNullable(reader.read(target)))
                    .orElse(null);
        }

        private LiveClient client(boolean setsOwner, boolean dryRun) {
            String manager = scope.we().controller();
            Snapshot<?> object = scope.we().owner();
            // From the last writer to the first. A dry run leaves out those that remember or change something.
            Writer writer = last(requests, manager, dryRun, () -> manager + " " + object.key());
            if (!dryRun) {
                writer = new FencingWriter(scope.permit(), scope.memory(), writer);
                writer = new RecordingWriter(informers, requests, scope, writer);
                writer = new CachingWriter(informers, reader, writeListeners, writer);
                writer = new EchoWriter(scope.echoes(), informers, setsOwner ? noticingUnwatched(writer) : writer);
            }
            writer = new EmptyFieldWriter(dryRun || destination.isDryRun(), writer);
            writer = dryRun ? writer : new SkippingWriter(scope.memory(), manager, scope.log(), writer);
            writer = new ConditionsWriter(manager, writer);
            writer = new HandOverWriter(manager, writer);
            writer = dryRun
                    ? writer
                    : new TakeOverWriter(scope.we().formerManagers(), manager, scope.we()::isOwner, writer);
            writer = dryRun ? writer : new MarkCheckWriter(scope, new HttpWriter(requests, manager, true), writer);
            writer = new OwningWriter(scope, setsOwner, ownerCheck, server.discovery(), writer);
            writer = dryRun ? writer : new RetiredVersionWriter(reader, writer);
            writer = new PreconditionWriter(scope.caches(), reader, write -> true, writer);
            Writer first = new IdentityWriter(scope, dryRun ? new RequestLog() : scope.log(), scheduler, writer);
            return new LiveClient(
                    requests,
                    informers,
                    classes,
                    object.namespace().isEmpty() ? defaultNamespace : object.namespace(),
                    write -> {
                        scope.permit().require();
                        return first.write(write);
                    },
                    () -> client(setsOwner, true));
        }

        /** Only our caches find a child elsewhere again, so nothing would ever delete one that they overlook. */
        private void refuseIfItWouldLeak(Write write) {
            Observed before = write.observed();
            boolean creates = write.verb() == Write.Verb.CREATE || (before != null && !before.exists());
            if (creates && write.yieldsObject() && !scope.we().isOwner(write.target())) {
                Map<String, String> labels = write.labels();
                if (labels.containsKey(OwnerMark.LABEL)
                        && informers.overlook(
                                write.target().kind(), write.target().key().namespace(), labels)) {
                    throw new IllegalArgumentException(
                            write.target()
                                    + " is outside the watched namespaces or labels, so it could not be deleted with its owner; widen the watch, or write it through unowned()");
                }
            }
        }

        private Writer noticingUnwatched(Writer next) {
            return write -> {
                refuseIfItWouldLeak(write);
                Written result = next.write(write);
                if ((result.gone() || write.verb() == Write.Verb.CREATE)
                        && write.subresource().isEmpty()
                        && !informers.isWatched(write.target().kind())) {
                    scope.memory()
                            .noteCreated(
                                    Target.Id.of(
                                            write.target().kind(),
                                            result.gone()
                                                    ? write.target().key()
                                                    : result.metadata().key()),
                                    !result.gone());
                }
                if (!result.gone()
                        && write.yieldsObject()
                        && informers.overlook(
                                write.target().kind(),
                                result.metadata().key().namespace(),
                                result.metadata().labels())
                        && Ownership.of(scope.we(), write.target().kind(), result.observed())
                                .isOurs()) {
                    scope.onUnwatchedChild().accept(write.target());
                }
                return result;
            };
        }
    }

    /**
     * Reads each cached object whose last write may or may not have happened, so that the next reconcile sees the
     * truth.
     */
    public void settle(WriteMemory memory, RequestLog log) {
        for (Target<?> target : List.copyOf(memory.unsure.values())) {
            try {
                if (informers.isWatched(target.kind())) {
                    new LiveReader(requests(log), informers, refusals).read(target);
                }
            } catch (KindNotServedException gone) {
                // So is the object.
            }
            memory.unsure.remove(target.id());
        }
    }
}
