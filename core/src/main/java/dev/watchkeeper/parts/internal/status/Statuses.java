package dev.watchkeeper.parts.internal.status;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.source.Triggers;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import tools.jackson.databind.JsonNode;

/** Writes each turn's {@link StatusDraft} at its end, with how the turn has ended. */
public final class Statuses<T extends HasMetadata> implements Part<T> {
    /** What one turn has set and written. */
    private static final class Sheet {
        StatusDraft draft;
        volatile byte @Nullable [] applied;

        /** Whether all that the turn does is to write the status that the last one could not. */
        boolean repaying;

        Sheet(Turn<?> turn) {
            draft = new StatusDraft(turn.owner, turn.attempt.secrets);
        }
    }

    /** The status of a terminal failure, which the server has yet to take. */
    private record Owed(StatusDraft draft, TerminalException cause, SecretValues secrets) {}

    private final String controller;
    private final boolean reportsReady;
    private final @Nullable BiConsumer<Context<T>, Throwable> onFailure;
    private final JsonCodec classes;
    private final InformerHandle<T> primaries;
    private final Logger log;
    private final StatusFit fit;
    private final Map<Key, Owed> owed = new ConcurrentHashMap<>();

    public Statuses(
            ControllerKernel<T> kernel, boolean reportsReady, @Nullable BiConsumer<Context<T>, Throwable> onFailure) {
        this.reportsReady = reportsReady;
        this.onFailure = onFailure;
        controller = kernel.spec.name;
        classes = kernel.services.classes();
        primaries = kernel.primaries;
        log = kernel.services.scheduler().logOf(Statuses.class);
        fit = new StatusFit(
                kernel.services.clock(),
                () -> kernel.primaries
                        .statuses()
                        .mapToLong(InformerStatus::gaps)
                        .sum(),
                log);
    }

    private static Sheet sheetOf(Turn<?> turn) {
        return turn.attachments.get(Sheet.class, () -> new Sheet(turn));
    }

    public StatusDraft draftOf(Turn<T> turn) {
        return sheetOf(turn).draft;
    }

    /** Sets the status that is written when the turn ends. */
    public void set(Turn<T> turn, Object status) {
        draftOf(turn).setStatus(encode(turn, status));
    }

    private byte[] encode(Turn<T> turn, Object status) {
        return encode(turn, status, () -> Json.tree(turn.owner.json()), turn.owner.key());
    }

    private byte[] encode(Turn<T> turn, Object status, Supplier<JsonNode> asRead, Key key) {
        return StatusMessages.cleared(classes.encode(status), turn.attempt.secrets, message -> {
            JsonNode object = asRead.get();
            Kind<?> kind = Kind.of(
                    object.path("apiVersion").asString(), object.path("kind").asString());
            return StatusMessages.isAnothers(
                    message, object, () -> turn.clients().read(kind, key), controller);
        });
    }

    /** Writes a status now. */
    public void apply(Turn<T> turn, Object status) {
        if (reportsReady || draftOf(turn).hasConditions()) {
            set(turn, status);
            writeDraft(turn);
        } else {
            write(
                    turn,
                    encode(turn, status),
                    () -> turn.client().statusOf(turn.owner.kind(), turn.owner.json()),
                    false);
        }
    }

    /** Writes any object's status now. */
    public <R extends HasMetadata> R apply(Turn<T> turn, R object, Object status) {
        return fit.write(
                object.getApiVersion() + " " + object.getKind(),
                encode(turn, status, () -> classes.tree(object), Key.of(object)),
                fitted -> turn.client().applyStatus(object, Json.tree(fitted)));
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        Owed earlier = owed.remove(turn.owner.key());
        if (earlier != null && turn.triggers().equals(List.of(Triggers.RETRY))) {
            sheetOf(turn).draft = earlier.draft();
            sheetOf(turn).repaying = true;
            turn.attempt.secrets.addAll(earlier.secrets());
            throw earlier.cause();
        }
        Outcome outcome = next.run(turn);
        if (reportsReady && outcome instanceof Outcome.Succeeded success && success.rest() != Trouble.Sort.PAUSED) {
            draftOf(turn)
                    .setReady(
                            outcome.isDone(),
                            success.result().reason().orElse("Reconciled"),
                            success.result().message(),
                            false,
                            false);
        }
        return written(turn, outcome);
    }

    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
        return written(turn, next.run(turn));
    }

    /** The last of all parts, so that a cleanup's status is written before the others destroy anything. */
    public Part<T> rightAfterCleanups() {
        return new Part<>() {
            @Override
            public Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
                return written(turn, next.run(turn));
            }
        };
    }

    private Outcome written(Turn<T> turn, Outcome outcome) {
        writeUnlessGone(turn);
        return outcome;
    }

    /** Calls the failure hook and writes the status. Nothing that goes wrong here hides the failure. */
    @Override
    public boolean failed(Turn<T> turn, Outcome.Report report) {
        Key key = turn.owner.key();
        try {
            if (reportsReady && !report.routine()) {
                draftOf(turn).setReady(false, report.reason(), report.message(), true, report.terminal());
            }
            if (onFailure != null
                    && !sheetOf(turn).repaying
                    && Refusal.waitIn(report.cause()).isEmpty()) {
                callHook(onFailure, turn, report.cause());
            }
            writeWhatIsValid(turn);
            owed.remove(key);
            return true;
        } catch (RuntimeException e) {
            log.warn("{} cannot write the status of {}: {}", controller, key, Text.of(e, turn.attempt.secrets));
            if (report.terminal()) {
                owed.put(key, new Owed(draftOf(turn), (TerminalException) report.cause(), turn.attempt.secrets));
            }
            return false;
        }
    }

    @Override
    public void forget(Key key) {
        owed.remove(key);
    }

    private void callHook(BiConsumer<Context<T>, Throwable> hook, Turn<T> turn, Throwable cause) {
        try {
            hook.accept(turn, cause);
        } catch (Throwable e) {
            log.warn(
                    "The failure hook of {} failed on {}",
                    controller,
                    turn.owner.key(),
                    turn.attempt.secrets.hideIn(e));
        }
    }

    /** A status that the schema refuses must not keep the conditions from saying so. */
    private void writeWhatIsValid(Turn<T> turn) {
        try {
            writeUnlessGone(turn);
        } catch (ApiException e) {
            if (!draftOf(turn).retry(Failures.isInvalid(e))) {
                throw e;
            }
            writeWhatIsValid(turn);
        }
    }

    private void writeUnlessGone(Turn<T> turn) {
        try {
            writeDraft(turn);
        } catch (ApiException e) {
            Snapshot<T> now = primaries.peek(turn.owner.key());
            if (!Failures.isNotFound(e)
                    && (e.code() != 409 || (now != null && now.uid().equals(turn.owner.uid())))) {
                throw e;
            }
        }
    }

    /** Writes what has been set since the last time, if anything. */
    private void writeDraft(Turn<T> turn) {
        Sheet sheet = turn.attachments.find(Sheet.class);
        if (sheet == null || !sheet.draft.isDirty()) {
            return;
        }
        Snapshot<T> owner = turn.owner;
        byte[] earlier = sheet.applied;
        Observed live =
                earlier == null && Packed.of(owner).isPartial() ? turn.clients().read(owner.kind(), owner.key()) : null;
        JsonNode current = earlier != null
                ? Json.tree(earlier)
                : Json.tree(live != null ? live.json() : owner.json()).path("status");
        StatusDraft.Update update = sheet.draft.take(current, reportsReady);
        try {
            write(
                    turn,
                    Json.bytes(update.status()),
                    () -> current.isMissingNode() ? Json.object() : current,
                    update.partial());
        } catch (RuntimeException e) {
            sheet.draft.retry(false);
            throw e;
        }
    }

    private void write(Turn<T> turn, byte[] status, Supplier<JsonNode> asRead, boolean keepRest) {
        byte[] earlier = sheetOf(turn).applied;
        LiveClient client = turn.client();
        Kind<T> kind = turn.owner.kind();
        sheetOf(turn).applied = fit.write(kind.apiVersion() + " " + kind.name(), status, fitted -> {
            client.applyStatus(
                    client.target(kind, turn.owner.key()),
                    turn.owner.uid(),
                    fitted,
                    earlier != null ? () -> Json.tree(earlier) : asRead,
                    keepRest);
            return fitted;
        });
    }
}
