package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.StringNode;

/** The operator's writes in one run: it lets the run's fault strike one of them, and notes the rest. Thread-safe. */
final class Writes {
    private final Setup setup;
    private final RunObjects objects;
    private final Disturbance fault;
    private final Runnable nextStep;
    private final List<StepLog.Write> writes = new ArrayList<>();
    private final Set<JsonNode> sent = new LinkedHashSet<>();
    private final Map<String, ApiException> refusals = new LinkedHashMap<>();
    private final List<String> warnings = new ArrayList<>();
    private final Set<String> commands = new TreeSet<>();
    private int step = -1;
    private String struck = "";

    /** {@code nextStep} is how a fault lets the user overtake the operator. */
    Writes(Setup setup, RunObjects objects, Disturbance fault, Runnable nextStep) {
        this.setup = setup;
        this.objects = objects;
        this.fault = fault;
        this.nextStep = nextStep;
    }

    synchronized void begin(int next) {
        step = next;
        Stream.of(writes, sent, refusals.keySet(), warnings, commands).forEach(Collection::clear);
    }

    synchronized StepLog log() {
        return new StepLog(
                List.copyOf(writes),
                List.copyOf(sent),
                List.copyOf(refusals.values()),
                List.copyOf(warnings),
                Set.copyOf(commands));
    }

    /** Which write the fault has struck; empty if none. */
    synchronized String struck() {
        return struck;
    }

    synchronized void noteWarning(String event) {
        warnings.add(event);
    }

    synchronized void noteCommand(String command) {
        commands.add(command.replace(objects.namespace(), State.NAMESPACE));
        sent.add(StringNode.valueOf(command));
    }

    synchronized void noteRefusal(String request, ApiException refusal) {
        refusals.put(request, refusal);
    }

    Call send(Request request, ApiPath path, Front front) {
        var write = new StepLog.Write(
                request.method() + " " + path.plural() + " " + path.subresource(),
                request.toString().replace("/" + objects.namespace() + "/", "/" + State.NAMESPACE + "/"));
        if (fault.strikesBeforeWrite() && strikes(write)) {
            switch (fault.sort()) {
                case CRASH_BEFORE -> throw front.crash();
                case FAIL ->
                    throw new ApiException(
                            500, "InternalError", request + " failed with 500: etcd has no leader", Duration.ZERO);
                default -> nextStep.run();
            }
        }
        Answer answer = null;
        ApiException refusal = null;
        try {
            answer = objects.send(request, true);
        } catch (ApiException e) {
            refusal = e;
        }
        noteBody(request, path, answer);
        // A process shows no state outside the cluster, so a write without an effect is no point worth a crash.
        boolean counts = !setup.subject().isProcess() || (answer != null && answer.changed());
        if (note(write, refusal, counts)) {
            if (fault.sort() == Disturbance.Sort.LOSE_ANSWER) {
                throw new ApiException(0, "", request + ": Connection reset", Duration.ZERO);
            }
            Front.Crashed crash = front.crash();
            if (fault.isOvertaken()) {
                nextStep.run();
            }
            throw crash;
        }
        if (refusal != null) {
            throw refusal;
        }
        return requireNonNull(answer);
    }

    /** A write to a sample repeats its spec, which says nothing about what the operator has read. */
    private void noteBody(Request request, ApiPath path, @Nullable Answer answer) {
        Request.Body body = request.body();
        if (body != null && !objects.isOfSample(path)) {
            JsonNode content;
            try {
                content = Json.tree(body.bytes());
            } catch (JacksonException protobufOrYaml) {
                String text = new String(body.bytes(), UTF_8);
                // An annotation may repeat the whole spec. It is stored, and can be told apart there.
                for (JsonNode annotations : answer == null
                        ? List.<JsonNode>of()
                        : Json.tree(answer.body()).findValues("annotations")) {
                    for (JsonNode value : annotations) {
                        text = value.asString("").startsWith("{") ? text.replace(value.asString(), "") : text;
                    }
                }
                content = StringNode.valueOf(text);
            }
            synchronized (this) {
                sent.add(content);
            }
        }
    }

    /** Says whether the fault strikes now. */
    private synchronized boolean note(StepLog.Write write, @Nullable ApiException refusal, boolean counts) {
        if (refusal == null) {
            refusals.remove(write.request());
        } else if (Set.of(400, 403, 422).contains(refusal.code())) {
            refusals.put(write.request(), refusal);
        }
        boolean strikes = counts && !fault.strikesBeforeWrite() && strikes(write);
        if (counts) {
            writes.add(write);
        }
        return strikes;
    }

    private synchronized boolean strikes(StepLog.Write write) {
        boolean now = struck.isEmpty()
                && fault.isOfWrite()
                && step == fault.step()
                && write.target().equals(fault.target())
                && writes.stream()
                                .filter(each -> each.target().equals(write.target()))
                                .count()
                        == fault.number() - 1;
        if (now) {
            struck = "write " + (writes.size() + 1) + ", " + write.request();
        }
        return now;
    }
}
