package dev.watchkeeper.parts.internal.rollout;

import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** How each kind's status says that it has rolled out. Pure. */
public final class RolloutRules {
    /** The annotation of an {@code OnDelete} StatefulSet whose outdated Pods the operator restarts. */
    public static final String ROLLING_RESTART = "watchkeeper.dev/rolling-restart";

    private static final Set<String> HOPELESS = Set.of(
            "CrashLoopBackOff",
            "ImagePullBackOff",
            "ErrImageNeverPull",
            "InvalidImageName",
            "CreateContainerConfigError");
    private static final List<String> READY = List.of("Ready", "Available", "Established");

    public enum State {
        DONE,
        PROGRESSING,
        FAILED
    }

    public record Verdict(State state, String why) {}

    private final JsonNode object;
    private final JsonNode spec;
    private final JsonNode status;

    private RolloutRules(JsonNode object) {
        this.object = object;
        spec = object.path("spec");
        status = object.path("status");
    }

    public static Verdict judge(JsonNode object) {
        return new RolloutRules(object).verdict();
    }

    private Verdict verdict() {
        String group = object.path("apiVersion").asString("").replaceFirst("/?[^/]*$", "");
        if (object.at("/metadata/deletionTimestamp").isString()) {
            return waiting("it is being deleted");
        }
        boolean reportsGeneration = status.has("observedGeneration") || group.equals("apps");
        if (reportsGeneration
                && !object.path("kind").asString("").equals("Pod")
                && isStale(status.path("observedGeneration").asLong(0))) {
            return waiting("its controller has not seen the change yet");
        }
        return switch (group + "/" + object.path("kind").asString("")) {
            case "apps/Deployment" -> deployment();
            case "apps/StatefulSet" -> statefulSet();
            case "apps/DaemonSet" -> daemonSet();
            case "apps/ReplicaSet" ->
                count("availableReplicas", replicas(), "available").orElse(done("its Pods are available"));
            case "batch/Job" -> job();
            case "/Pod" -> pod();
            case "/PersistentVolumeClaim" -> claim();
            case "/Service" ->
                spec.path("type").asString("").equals("LoadBalancer")
                                && status.at("/loadBalancer/ingress").isEmpty()
                        ? waiting("its load balancer has no address yet")
                        : done("it has its address");
            default ->
                byConditions(
                        !group.contains(".")
                                || group.matches(
                                        "(networking|rbac\\.authorization|storage|scheduling|admissionregistration|coordination|discovery|node)\\.k8s\\.io"));
        };
    }

    private Verdict deployment() {
        JsonNode progressing = condition("Progressing");
        if (progressing.path("reason").asString("").equals("ProgressDeadlineExceeded")) {
            return failed(describe(progressing));
        }
        return count("updatedReplicas", replicas(), "up to date")
                .or(this::surplus)
                .or(() -> count("availableReplicas", replicas(), "available"))
                .map(verdict -> is("ReplicaFailure", "True")
                        ? waiting(describe(condition("ReplicaFailure")))
                        : spec.path("paused").asBoolean(false)
                                ? waiting("it is paused, and " + verdict.why())
                                : verdict)
                .orElse(done("its Pods are up to date and available"));
    }

    private Verdict statefulSet() {
        int toUpdate =
                replicas() - spec.at("/updateStrategy/rollingUpdate/partition").asInt(0);
        return count("readyReplicas", replicas(), "ready")
                .or(() -> count("updatedReplicas", toUpdate, "up to date"))
                .or(this::surplus)
                .or(() -> count(
                        "availableReplicas", spec.path("minReadySeconds").asInt(0) > 0 ? replicas() : 0, "available"))
                .orElse(done("its Pods are ready"));
    }

    private Verdict daemonSet() {
        int nodes = status.path("desiredNumberScheduled").asInt(0);
        return count("updatedNumberScheduled", nodes, "up to date")
                .or(() -> count("numberAvailable", nodes, "available"))
                .orElse(done("its Pods are available"));
    }

    private Verdict job() {
        if (is("Failed", "True")) {
            return failed(describe(condition("Failed")));
        }
        return is("Complete", "True")
                ? done("it is complete")
                : spec.path("suspend").asBoolean(false)
                        ? waiting("it is suspended")
                        : waiting(status.path("succeeded").asInt(0) + " of "
                                + spec.path("completions").asInt(1) + " Pods have succeeded, and "
                                + status.path("failed").asInt(0) + " have failed");
    }

    private Verdict pod() {
        String phase = status.path("phase").asString("Pending");
        if (phase.equals("Failed")) {
            return failed(("it has failed " + status.path("reason").asString("")).strip());
        }
        if (phase.equals("Succeeded") || is("Ready", "True")) {
            return done(phase.equals("Succeeded") ? "it has succeeded" : "it is ready");
        }
        return Stream.concat(
                        status.path("initContainerStatuses").valueStream(),
                        status.path("containerStatuses").valueStream())
                .filter(container ->
                        HOPELESS.contains(container.at("/state/waiting/reason").asString("")))
                .findFirst()
                .map(container ->
                        failed("its container " + container.path("name").asString("") + " is in "
                                + container.at("/state/waiting/reason").asString("")))
                .orElseGet(() -> waiting(
                        is("PodScheduled", "False")
                                ? describe(condition("PodScheduled"))
                                : "it is " + phase + ", and not ready"));
    }

    private Verdict claim() {
        String phase = status.path("phase").asString("Pending");
        if (!phase.equals("Bound")) {
            return phase.equals("Lost") ? failed("its volume is lost") : waiting("it is not bound yet");
        }
        JsonNode has = status.at("/capacity/storage");
        JsonNode wants = spec.at("/resources/requests/storage");
        return has.isString()
                        && wants.isString()
                        && new Quantity(has.asString()).compareTo(new Quantity(wants.asString())) < 0
                ? waiting("it has " + has.asString() + " of " + wants.asString())
                : done("it is bound");
    }

    private Verdict byConditions(boolean builtIn) {
        for (String type : List.of("Stalled", "Failed")) {
            if (is(type, "True") && isCurrent(condition(type))) {
                return failed(describe(condition(type)));
            }
        }
        if (is("Reconciling", "True")) {
            return waiting(describe(condition("Reconciling")));
        }
        for (String type : READY) {
            JsonNode condition = condition(type);
            if (!condition.isMissingNode()) {
                return !isCurrent(condition)
                        ? waiting("its controller has not seen the change yet")
                        : is(type, "True") ? done("it is " + type) : waiting(describe(condition));
            }
        }
        return builtIn ? done("it exists") : waiting("it has no Ready condition yet");
    }

    private int replicas() {
        return spec.path("replicas").asInt(1);
    }

    private Optional<Verdict> count(String field, int wanted, String adjective) {
        int have = status.path(field).asInt(0);
        return have < wanted
                ? Optional.of(waiting(have + " of " + wanted + " Pods are " + adjective))
                : Optional.empty();
    }

    private Optional<Verdict> surplus() {
        int extra = status.path("replicas").asInt(0) - replicas();
        return extra > 0 ? Optional.of(waiting(extra + " old Pods have yet to go")) : Optional.empty();
    }

    private boolean isStale(long observed) {
        return observed < object.at("/metadata/generation").asLong(0);
    }

    private boolean isCurrent(JsonNode condition) {
        return !isStale(condition.path("observedGeneration").asLong(Long.MAX_VALUE));
    }

    private JsonNode condition(String type) {
        return status.path("conditions")
                .valueStream()
                .filter(each -> each.path("type").asString("").equals(type))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    private boolean is(String type, String value) {
        return condition(type).path("status").asString("").equals(value);
    }

    private static String describe(JsonNode condition) {
        String said = Stream.of("reason", "message")
                .map(field -> condition.path(field).asString(""))
                .filter(text -> !text.isEmpty())
                .collect(Collectors.joining(": "));
        return Text.line(
                said.isEmpty()
                        ? condition.path("type").asString("") + " is "
                                + condition.path("status").asString("")
                        : said,
                1000);
    }

    private static Verdict done(String why) {
        return new Verdict(State.DONE, why);
    }

    private static Verdict waiting(String why) {
        return new Verdict(State.PROGRESSING, why);
    }

    private static Verdict failed(String why) {
        return new Verdict(State.FAILED, why);
    }
}
