package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** One apply that may delete its child and make it anew, if nothing else can change it. */
final class Replacing<R extends HasMetadata> {
    private static final String BY_HAND = ". Delete it to have it made anew";

    private final R desired;
    private final UnaryOperator<Write> options;
    private final BiPredicate<Observed, Evidence> delete;
    private final Clients.Session clients;
    private final LiveClient client;
    private final Clock clock;
    private final Target<R> target;
    private final Write write;
    private final String fingerprint;
    private final Replacements history;

    Replacing(
            R desired,
            UnaryOperator<Write> options,
            Clients.Session clients,
            Clock clock,
            BiPredicate<Observed, Evidence> delete) {
        this.desired = desired;
        this.options = options;
        this.delete = delete;
        this.clients = clients;
        this.clock = clock;
        client = clients.owning();
        target = client.target(desired);
        write = client.applying(desired, options);
        fingerprint = write.fingerprint();
        history = clients.scope().memory().about(target.id()).get(Replacements.class, Replacements::new);
    }

    R run(Consumer<String> onDelete) {
        try {
            return applyAsAdmitted().orElseGet(this::apply);
        } catch (ApiException refusal) {
            Observed old = refusal.code() == 422 ? clients.read(target.kind(), target.key()) : null;
            if (old == null || !old.exists()) {
                throw refusal;
            }
            if (old.metadata().deletionTime() != null) {
                throw isOurs(old) ? underWay() : refusal;
            }
            return replace(old, refusal, onDelete);
        }
    }

    /** Empty unless admission is known to change this apply, in the object that is there now. */
    private Optional<R> applyAsAdmitted() {
        try {
            return history.asAdmitted(fingerprint)
                    .map(change -> client.apply(desired, plain -> change.apply(options.apply(plain))));
        } catch (ApiException e) {
            if (e.code() != 409 && e.code() != 422) {
                throw e;
            }
            history.forgetAdmitted();
            return Optional.empty();
        }
    }

    private R apply() {
        R applied = client.apply(desired, options);
        history.accepted(applied.getMetadata().getUid(), write);
        return applied;
    }

    private R replace(Observed old, ApiException refusal, Consumer<String> onDelete) {
        // A refusal that names no field, such as a policy's, does not say that a new object is the way out.
        List<String> refused = refusal.causes().stream()
                .map(StatusCause::getField)
                .filter(field -> !field.isEmpty())
                .distinct()
                .toList();
        if (refused.isEmpty()) {
            throw refusal;
        }
        Rehearsal rehearsal = rehearse(old);
        List<String> differing = refused.stream()
                .filter(field -> rehearsal != null
                        ? rehearsal.changes(field)
                        : history.asksAnew(old.metadata().uid(), write, field))
                .toList();
        if (rehearsal != null && differing.isEmpty()) {
            history.admitted(old.metadata().uid(), fingerprint, rehearsal.asAdmitted(refused));
            return applyAsAdmitted().orElseThrow(() -> refusal);
        }

        requireCreatable(Json.tree(old.json()), refusal);
        if (differing.isEmpty()) {
            throw notReplaced(
                    "the server allows no dry run of a second such object, so a new one is not known to differ"
                            + BY_HAND,
                    refusal);
        }
        if (!isOurs(old)) {
            throw notReplaced("it is not this owner's child alone yet" + BY_HAND, refusal);
        }
        if (!history.mayGoOn(clients.scope().we().owner(), fingerprint, clock)) {
            throw new ApiException(
                    422,
                    "ReplacementLoop",
                    target + " was replaced " + Replacements.MOST_IN_A_ROW
                            + " times in a row for an unchanged owner, and is now left alone. Its " + differing
                            + " comes out differently each time: look for a time or a random value in it, or for a webhook that changes it",
                    Duration.ZERO);
        }

        var evidence = new Evidence.Immutable(clients.ownerCheck(), differing);
        if (!delete.test(old, evidence)) {
            throw refusal;
        }
        history.replaced(fingerprint, clock);
        onDelete.accept(target + " is replaced, as " + evidence.reason());
        Observed left = clients.read(target.kind(), target.key());
        if (left != null && left.hasUid(old.metadata().uid())) {
            throw underWay();
        }
        return apply();
    }

    /** What is not ours yet may be someone's data, and an apply that was refused has adopted nothing. */
    private boolean isOurs(Observed old) {
        return Ownership.of(clients.scope().we(), target.kind(), old).isOursAlone();
    }

    /**
     * A dry run of an apply that creates. It goes by another name, as the server shows no result for one that is taken.
     * Null if the server refuses a second such object, as for a quota, a port, or a rule on its name.
     */
    private @Nullable Rehearsal rehearse(Observed old) {
        try {
            String name = old.metadata().key().name();
            String suffix = Integer.toString(Math.floorMod(old.metadata().uid().hashCode(), 90_000) + 10_000);
            Write other = write.only(null, null)
                    .renamed(name.substring(0, Math.max(1, name.length() - suffix.length())) + suffix);
            return new Rehearsal(
                    old,
                    Json.tree(client.tryOut(other).json()),
                    clients.scope().we().controller());
        } catch (ApiException e) {
            if (e.code() / 100 != 4 || e.code() == 429) {
                throw e;
            }
            return null;
        }
    }

    /**
     * The server validates before it looks for the name. A quota or an address that is taken is no obstacle if the old
     * object frees all that the new one asks for. A dry run does not show whether another address could be had.
     */
    private void requireCreatable(JsonNode old, ApiException refusal) {
        JsonNode spec = client.classes().tree(desired).path("spec");
        Predicate<String> freed = field -> old.path("spec").findValues(field).containsAll(spec.findValues(field));
        try {
            client.dryRun().create(desired);
        } catch (ApiException e) {
            boolean quota = e.code() == 403
                    && Text.of(e).contains("exceeded quota")
                    && Stream.of("requests", "limits", "storageClassName", "type")
                            .allMatch(freed);
            boolean address = !e.causes().isEmpty()
                    && e.causes().stream().allMatch(cause -> cause.getMessage().contains("already allocated"));
            if (!e.reason().equals("AlreadyExists") && !quota && !address) {
                throw notReplaced("a new one is refused too: " + Text.of(e), refusal);
            }
        }
        boolean fixesAddress = target.kind().name().equals("Service")
                && !spec.path("clusterIP").asString("").equals("None");
        if (fixesAddress
                && !Stream.of("nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs")
                        .allMatch(freed)) {
            throw notReplaced("a new one asks for a port or an address that may not be free" + BY_HAND, refusal);
        }
    }

    private ApiException notReplaced(String why, ApiException refusal) {
        return new ApiException(
                refusal.code(),
                refusal.reason(),
                Text.of(refusal) + ". It is not replaced, as " + why,
                Duration.ZERO,
                refusal.causes());
    }

    private RuntimeException underWay() {
        return new Refusal.Thrown(Refusal.Reason.REPLACING, target + " is being replaced");
    }
}
