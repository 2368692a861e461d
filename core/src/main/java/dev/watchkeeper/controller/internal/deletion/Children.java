package dev.watchkeeper.controller.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.OwnerCheck;
import dev.watchkeeper.client.internal.OwnerMark;
import dev.watchkeeper.client.internal.PostponedException;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What one reconcile does to its object's children beyond applying them. It deletes only what is still its own. */
public final class Children<T extends HasMetadata> {
    private static final int ATTEMPTS = 8;

    private final Snapshot<T> owner;
    private final CacheSet<T> caches;
    private final Clients.Session clients;
    private final LiveClient client;
    private final RequestLog written;
    private final JsonCodec classes;

    public Children(
            Snapshot<T> owner, CacheSet<T> caches, Clients.Session clients, RequestLog written, JsonCodec classes) {
        this.owner = owner;
        this.caches = caches;
        this.clients = clients;
        this.written = written;
        this.classes = classes;
        client = clients.owning();
    }

    public <R extends HasMetadata> R ensure(Kind<R> kind, String name, Supplier<R> first) {
        Target<R> target = client.target(kind, new Key("", name));
        written.keep(target.id());
        Observed found = caches.viewFor(owner).trusted(target, Map::of);
        if (found == null || !found.exists()) {
            found = clients.read(kind, target.key());
        }
        if (found == null || !found.exists()) {
            R made = first.get();
            if (!client.target(made).equals(target)) {
                throw new TerminalException("ensure was asked for " + target + ", and given " + client.target(made));
            }
            return client.create(made);
        }
        // Another's child goes with its owner, even if that was our predecessor, and what we had built on it would
        // break.
        for (Owner other : found.metadata().owners()) {
            if (other.controller()
                    && other.kind().equals(owner.kind().name())
                    && !other.uid().equals(owner.uid())) {
                throw new ApiException(
                        409,
                        "AlreadyOwned",
                        target + " is controlled by another " + other.kind() + ", " + other.name(),
                        Duration.ZERO);
            }
        }
        return Codec.decode(classes, kind, target.key(), found.json());
    }

    /** Runs an apply, and if the server refuses the change alone, deletes the child and runs it again. */
    public <R extends HasMetadata> R replacing(
            R desired, Propagation propagation, Supplier<R> apply, Consumer<String> onDelete) {
        try {
            return apply.get();
        } catch (ApiException refusal) {
            Target<R> target = client.target(desired);
            Observed old =
                    refusal.code() == 422 && !target.is(owner) ? clients.read(target.kind(), target.key()) : null;
            // What is not ours yet may be someone's data, and an apply that was refused has adopted nothing.
            if (old == null || !old.exists() || !OwnerMark.controls(owner, old.metadata())) {
                throw refusal;
            }
            if (old.metadata().deletionTime() == null) {
                if (!couldBeCreated(desired, Json.tree(old.json()))
                        || clients.ownerCheck().now() != OwnerCheck.State.ALIVE) {
                    throw refusal;
                }
                String policy = propagation.name().charAt(0)
                        + propagation.name().substring(1).toLowerCase(Locale.ROOT);
                boolean gone = client.deleteUnchanged(target.kind(), old.metadata(), policy)
                        .gone();
                onDelete.accept(target + " is replaced, as "
                        + refusal.causes().stream()
                                .map(StatusCause::getField)
                                .distinct()
                                .toList() + " cannot be changed");
                if (gone) {
                    return apply.get();
                }
            }
            throw new PostponedException("Replacing", target + " is being replaced");
        }
    }

    /**
     * The server validates before it looks for the name. A quota or an address that is taken is no obstacle if the old
     * object frees all that the new one asks for.
     */
    private boolean couldBeCreated(HasMetadata desired, JsonNode old) {
        try {
            client.dryRun().create(desired);
            return true;
        } catch (ApiException e) {
            JsonNode spec = classes.tree(desired).path("spec");
            Predicate<String> freed =
                    field -> old.path("spec").findValues(field).containsAll(spec.findValues(field));
            boolean quota = e.code() == 403 && Text.of(e).contains("exceeded quota");
            boolean address = !e.causes().isEmpty()
                    && e.causes().stream().allMatch(cause -> cause.getMessage().contains("already allocated"));
            return e.reason().equals("AlreadyExists")
                    || (quota
                            && Stream.of("requests", "limits", "storageClassName", "type")
                                    .allMatch(freed))
                    || (address
                            && Stream.of("nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs")
                                    .allMatch(freed));
        }
    }

    /** Deletes the children in a cache that the reconcile has not written. */
    public void prune(InformerHandle<?> cache) {
        for (Snapshot<?> child : controlled(cache)) {
            if (child.deletionTime().isEmpty() && !written.keeps(Target.Id.of(child.kind(), child.key()))) {
                OwnerCheck.State state = clients.ownerCheck().recently();
                if (state == OwnerCheck.State.COLLECTING || state == OwnerCheck.State.GONE) {
                    return; // What becomes of the children is up to the garbage collector now.
                }
                delete(child, "Background");
            }
        }
    }

    /**
     * Says whether no child of a kind is left. With {@code orphaning} it only waits, and those elsewhere do not count.
     */
    public boolean deleteAll(Kind<?> kind, boolean orphaning) {
        List<InformerHandle<?>> holders = new ArrayList<>(caches.all(kind));
        holders.removeIf(cache -> orphaning && caches.isOfChildrenElsewhere(cache));
        for (InformerHandle<?> cache : orphaning ? List.<InformerHandle<?>>of() : holders) {
            controlled(cache).stream()
                    .filter(child -> child.deletionTime().isEmpty())
                    .forEach(child -> delete(child, "Foreground"));
        }
        return holders.stream().allMatch(cache -> controlled(cache).isEmpty());
    }

    /** Deletes the children in a cache of those elsewhere, or with {@code orphaning} takes our mark off them. */
    public void release(InformerHandle<?> cache, boolean orphaning) {
        for (Snapshot<?> child : controlled(cache)) {
            if (orphaning) {
                whileOurs(child, state -> {
                    ObjectNode patch = OwnerMark.removal();
                    patch.withObject("/metadata").put("resourceVersion", state.resourceVersion());
                    client.patch(client.target(child.kind(), child.key()), state.uid(), patch);
                });
            } else if (child.deletionTime().isEmpty()) {
                delete(child, "Background");
            }
        }
    }

    private List<? extends Snapshot<?>> controlled(InformerHandle<?> cache) {
        return caches.childrenIn(cache, owner).stream()
                .filter(child -> !child.uid().equals(owner.uid())
                        && OwnerMark.controls(owner, Packed.of(child).metadata()))
                .toList();
    }

    private void delete(Snapshot<?> child, String policy) {
        whileOurs(child, state -> client.deleteUnchanged(child.kind(), state, policy));
    }

    /** The server holds the write to the state that was judged, so a child that has changed hands is spared. */
    private void whileOurs(Snapshot<?> child, Consumer<Metadata> conditionalWrite) {
        Metadata state = Packed.of(child).metadata();
        for (int attempt = 1; OwnerMark.controls(owner, state); attempt++) {
            try {
                conditionalWrite.accept(state);
                return;
            } catch (ApiException e) {
                Observed live = (e.code() == 409 || Failures.isNotFound(e)) && attempt < ATTEMPTS
                        ? clients.read(child.kind(), child.key())
                        : null;
                if (live == null) {
                    throw e;
                }
                if (!live.hasUid(child.uid())) {
                    return;
                }
                state = live.metadata();
            }
        }
    }
}
