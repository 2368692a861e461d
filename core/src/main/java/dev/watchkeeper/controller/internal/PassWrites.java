package dev.watchkeeper.controller.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.ownership.internal.ShardClaim;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.Request;
import java.lang.annotation.Target;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** A reconcile's writes: fenced, owned, skipped when they would change nothing, and recognised when they echo. */
class PassWrites extends Writes {
    /** What the clients of one pass share. */
    record Scope(
            Services services,
            String controller,
            Snapshot<?> object,
            ShardClaim grant,
            Memory memory,
            Echoes echoes,
            Tally tally) {}

    final Scope scope;
    private final boolean owning;

    PassWrites(Scope scope, boolean owning) {
        super(
                scope.services().server(),
                scope.services().informers(),
                scope.controller(),
                scope.object().namespace().isEmpty()
                        ? scope.services().informers().cluster().namespace()
                        : scope.object().namespace());
        this.scope = scope;
        this.owning = owning;
    }

    @Override
    ObjectNode adopt(Target<?> target, ObjectNode body) {
        Snapshot<?> owner = scope.object();
        if (!owning || Tally.id(target.kind(), target.key()).equals(Tally.id(owner.kind(), owner.key()))) {
            return body;
        }
        if (!owner.namespace().isEmpty()
                && !owner.namespace().equals(target.key().namespace())) {
            throw new TerminalException(describe(target) + " cannot be owned from the namespace " + owner.namespace()
                    + "; write it through context.unowned()");
        }
        ArrayNode owners = body.withArray("/metadata/ownerReferences");
        if (!owners.findValuesAsString("uid").contains(owner.uid())) {
            owners.addObject()
                    .put("apiVersion", owner.kind().apiVersion())
                    .put("kind", owner.kind().name())
                    .put("name", owner.name())
                    .put("uid", owner.uid())
                    .put("controller", true)
                    .put("blockOwnerDeletion", true);
        }
        return body;
    }

    @Override
    Supplier<byte[]> apply(Target<?> target, String subresource, Desired desired) {
        String id = Tally.id(target.kind(), target.key()) + subresource;
        String given = Trees.digest(desired.json()) + desired.uid() + (owning ? "+owner" : "");
        // Out of the memory while under way: a failed apply may still have changed the object.
        Memory.Applied last = scope.memory().applied.remove(id);
        Packed<?> cached = informers.cached(target.kind(), target.key(), false).orElse(null);
        if (last != null
                && cached != null
                && !cached.isPartial()
                && (last.given().equals(given) || last.sent().equals(Trees.digest(desired.body())))
                && (last.resourceVersion().equals(cached.resourceVersion())
                        || last.live().equals(liveDigest(cached.json(), subresource)))) {
            scope.memory()
                    .remember(
                            id,
                            new Memory.Applied(
                                    given, last.sent(), last.live(), cached.resourceVersion(), last.shape()));
            scope.tally().kept.add(Tally.id(target.kind(), target.key()));
            scope.tally().skipped.increment();
            return cached::json;
        }
        ObjectNode body = desired.body();
        Answer answer = applyNow(
                target,
                subresource,
                body,
                request -> send(target, request, last == null ? MissingNode.getInstance() : Json.tree(last.shape())));
        scope.memory()
                .remember(
                        id,
                        new Memory.Applied(
                                given,
                                Trees.digest(body),
                                liveDigest(answer.json(), subresource),
                                answer.metadata().resourceVersion(),
                                Json.bytes(Trees.shape(body))));
        return answer::json;
    }

    private static String liveDigest(byte[] json, String subresource) {
        ObjectNode live = Trees.comparable(Json.tree(json));
        return Trees.digest(
                subresource.isEmpty()
                        ? live.without("status")
                        : Json.object()
                                .put("uid", live.at("/metadata/uid").asString(""))
                                .setAll(live.retain("status")));
    }

    @Override
    Answer send(Target<?> target, Request request) {
        return send(target, request, MissingNode.getInstance());
    }

    private Answer send(Target<?> target, Request request, JsonNode sentBefore) {
        Packed<?> before = informers.cached(target.kind(), target.key(), false).orElse(null);
        Answer answer = super.send(target, request);
        JsonNode sent = Json.tree(requireNonNull(request.body()).bytes());
        Metadata result = answer.metadata();
        scope.tally().kept.add(Tally.id(target.kind(), result.key()));
        warnIfUnwatchedChild(target, result);
        String precondition = sent.at("/metadata/resourceVersion").asString("");
        boolean ours = answer.code() == 201
                || (precondition.isEmpty()
                        ? before != null
                                && !before.resourceVersion().equals(result.resourceVersion())
                                && Trees.explains(sent, sentBefore, Json.tree(before.json()), Json.tree(answer.json()))
                        : !precondition.equals(result.resourceVersion()));
        if (ours) {
            scope.echoes().expect(scope.object().key(), Echoes.ofState(result.uid(), result.resourceVersion()));
        }
        return answer;
    }

    private void warnIfUnwatchedChild(Target<?> target, Metadata result) {
        boolean child = result.owners().stream()
                .anyMatch(owner -> owner.uid().equals(scope.object().uid()));
        if (owning && child && informers.overlook(target.kind(), result)) {
            scope.services()
                    .events()
                    .record(
                            scope.object(),
                            scope.controller(),
                            "Warning",
                            "ChildNotWatched",
                            target.kind().name() + " " + result.key()
                                    + " is outside the watched namespaces or labels, so it is neither repaired nor pruned");
        }
    }

    @Override
    void removed(Target<?> target, String uid, String existedAt) {
        super.removed(target, uid, existedAt);
        scope.echoes().expect(scope.object().key(), Echoes.ofDelete(uid));
    }

    @Override
    Answer exchange(Target<?> target, Request request) {
        if (request.method().equals("GET")) {
            return super.exchange(target, request);
        }
        requireMandate();
        scope.tally().writes.increment();
        try {
            return super.exchange(target, request.guardedBy(this::requireMandate));
        } catch (RuntimeException e) {
            if (!(e instanceof ApiException api) || api.code() / 100 != 4) {
                scope.memory().unsure.put(target.kind(), System.nanoTime());
            }
            throw e;
        }
    }

    @Override
    <V> V requesting(Kind<?> kind, Supplier<V> request) {
        long start = System.nanoTime();
        try {
            return super.requesting(kind, request);
        } finally {
            scope.tally().apiNanos.add(System.nanoTime() - start);
        }
    }

    private void requireMandate() {
        if (!scope.grant().isOpen()) {
            throw new IllegalStateException("write refused: this process no longer holds the lease for "
                    + scope.object().key());
        }
        if (scope.tally().over) {
            throw new IllegalStateException(
                    "write refused: the reconcile of " + scope.object().key() + " has ended or timed out");
        }
    }
}
