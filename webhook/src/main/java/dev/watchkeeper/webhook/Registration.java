package dev.watchkeeper.webhook;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.parts.internal.findings.TroubleFindings;
import dev.watchkeeper.parts.internal.patch.JsonPatches;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Keeps the API server able to call self-issued hooks, and says when it is not. Of what the manifests hold it changes
 * only the CA bundle and one hook's failure policy. Without manifests it registers the hooks itself. It never touches
 * another install's configuration.
 */
final class Registration implements Scheduler.Step {
    private static final Logger log = LoggerFactory.getLogger(Registration.class);

    private static final Duration PERIOD = Duration.ofSeconds(3);

    /** The API server takes a moment to learn of a change, and a Service of a Pod. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    /** Names the Secret of the install that has registered an object. */
    private static final String OWNER = "watchkeeper.dev/registered-by";

    /** Names hooks that some replica lacks. A replica that serves them removes it; if none does, they are removed. */
    private static final String UNSERVED = "watchkeeper.dev/unserved";

    private final Client client;
    private final Address address;
    private final Certificates certificates;
    private final Clock clock;
    private final Troubles troubles;
    private final Deletions deletions = new Deletions("The webhooks", () -> null, line -> {});
    private final Map<Kind<?>, Long> unservedSince = new ConcurrentHashMap<>();
    private volatile Secret secret;
    private volatile @Nullable Configurations wanted;

    private volatile long workedAt;

    Registration(Client client, Address address, Clock clock) {
        this.client = client;
        this.address = address;
        this.clock = clock;
        troubles = new Troubles("The API server cannot call the webhooks", log, clock);
        certificates = new Certificates(client, address.secret(), address.hosts());
        secret = certificates.current(clock.now());
        workedAt = clock.nanos();
    }

    Identity identity() {
        Secret now = secret;
        return new Identity(Certificates.file(now, "tls.crt"), Certificates.file(now, "tls.key"));
    }

    private String bundle() {
        return secret.getData().getOrDefault("ca.crt", "");
    }

    /** Refuses before it has changed anything, if a name is another install's. */
    void start(Configurations configurations) {
        wanted = configurations;
        for (Kind<GenericKubernetesResource> kind : Configurations.KINDS) {
            if (!configurations.entries(kind).isEmpty()) {
                read(kind, configurations.name()).ifPresent(this::requireOurs);
            }
        }
        configurations
                .converted()
                .keySet()
                .forEach(name -> read(Definitions.CRD, name)
                        .filter(crd -> !isUnclaimed(crd))
                        .ifPresent(this::requireOurs));
        for (int attempt = 1; ; attempt++) {
            try {
                keep(true);
                return;
            } catch (ApiException e) {
                if (e.code() != 409 || attempt == 5) {
                    throw e;
                }
            }
        }
    }

    @Override
    public Duration run() {
        try {
            secret = certificates.current(clock.now());
            List<ObjectNode> crds = keep(false);
            client.dryRun()
                    .update(secret.edit()
                            .editMetadata()
                            .addToLabels(Configurations.PROBE_LABEL, wanted().probeLabel())
                            .endMetadata()
                            .build());
            crds.stream()
                    .filter(crd -> address.service() != null
                            && isDeployed(crd)
                            && !Conversions.isOn(crd)
                            && crd.at("/spec/versions").size() > 1)
                    .forEach(this::resumeConversion);
            troubles.clear(this);
            workedAt = clock.nanos();

        } catch (RuntimeException e) {
            Trouble trouble = troubles.report(this, Trouble.Sort.WEBHOOK, wanted().name(), Text.of(e));
            if (!findings().isEmpty()) {
                troubles.log(this, trouble, null, false);
            }
        }
        return PERIOD;
    }

    List<Finding> findings() {
        return clock.since(workedAt).compareTo(PATIENCE) < 0
                ? List.of()
                : troubles.all().stream().map(TroubleFindings::quoting).toList();
    }

    private Configurations wanted() {
        return requireNonNull(wanted);
    }

    /** Returns the CRDs as it has found them. */
    private List<ObjectNode> keep(boolean starting) {
        List<ObjectNode> crds = wanted().converted().keySet().stream()
                .map(name -> read(Definitions.CRD, name).orElseThrow(() -> new KindNotServedException(name)))
                .toList();
        crds.forEach(crd -> keepConversion(crd, starting));
        Configurations.KINDS.forEach(kind -> keepAdmission(kind, crds, starting));
        return crds;
    }

    private Optional<ObjectNode> read(Kind<GenericKubernetesResource> kind, String name) {
        return client.fetch(kind, new Key("", name)).map(object -> (ObjectNode) Json.treeOf(object));
    }

    private static List<JsonNode> clientConfigs(JsonNode object) {
        return Stream.concat(object.path("webhooks").valueStream(), Stream.of(object.at("/spec/conversion/webhook")))
                .map(holder -> holder.path("clientConfig"))
                .filter(JsonNode::isObject)
                .toList();
    }

    private static boolean isDeployed(JsonNode object) {
        return object.at("/metadata/annotations").has(Conversions.DEPLOYED);
    }

    private boolean isOurs(JsonNode object) {
        return object.at("/metadata/annotations")
                        .path(OWNER)
                        .asString("")
                        .equals(Key.of(secret).toString())
                || clientConfigs(object).stream()
                        .allMatch(config -> address.isReachedBy(config)
                                || config.path("caBundle").asString("").equals(bundle()));
    }

    /** A developer has applied the CRD's manifest, and runs the operator outside the cluster. */
    private boolean isUnclaimed(JsonNode crd) {
        return address.service() == null
                && isDeployed(crd)
                && clientConfigs(crd).stream().noneMatch(config -> config.has("caBundle"));
    }

    private void requireOurs(JsonNode object) {
        if (!isOurs(object)) {
            JsonNode other = clientConfigs(object).get(0);
            throw new IllegalStateException("the " + object.path("kind").asString() + " "
                    + object.at("/metadata/name").asString()
                    + " belongs to another install, at " + other.path("url").asString(Json.text(other.path("service")))
                    + "; uninstall that, or give these webhooks another name");
        }
    }

    private void keepConversion(ObjectNode live, boolean starting) {
        ObjectNode next = live.deepCopy();
        if (isUnclaimed(live)) {
            next.withObject("/metadata/annotations").remove(Conversions.DEPLOYED);
        } else {
            requireOurs(live);
        }
        if (Conversions.isOn(live) && next.at("/metadata/annotations") instanceof ObjectNode annotations) {
            annotations.remove(Conversions.STOPPED);
        }
        // A CRD of one version is from before the upgrade, or after a rollback. Its manifest will say when to convert.
        if (!isDeployed(next)
                && live.at("/spec/versions").size() > 1
                && (starting || isUnclaimed(live) || clientConfigs(live).isEmpty())) {
            if (!Conversions.stoppedVersions(next).isEmpty()) {
                Conversions.serveAgain(next);
            }
            next.withObject("/spec").set("conversion", wanted().conversion());
            next.withObject("/metadata/annotations").put(OWNER, Key.of(secret).toString());
        }
        write(live, next);
    }

    private void keepAdmission(Kind<GenericKubernetesResource> kind, List<ObjectNode> crds, boolean starting) {
        List<ObjectNode> entries = wanted().entries(kind);
        ObjectNode live = read(kind, wanted().name()).orElse(null);
        if (entries.isEmpty() && (live == null || !isOurs(live))) {
            return;
        }
        if (live == null) {
            create(kind, entries, starting);
            return;
        }
        requireOurs(live);
        ObjectNode next = live.deepCopy();
        if (!isDeployed(live)) {
            ArrayNode hooks = next.withArray("/webhooks");
            for (ObjectNode entry : entries) {
                if (starting
                        || hooks.valueStream().noneMatch(hook -> nameOf(hook).equals(nameOf(entry)))) {
                    hooks.removeIf(hook -> nameOf(hook).equals(nameOf(entry))).insert(entries.indexOf(entry), entry);
                }
            }
            next.withObject("/metadata/annotations").put(OWNER, Key.of(secret).toString());
            dropUnserved(kind, next, entries.stream().map(Registration::nameOf).collect(Collectors.toSet()));
        }
        Configurations.keepPolicy(next, crds);
        write(live, next);
    }

    /** Only at the start: one that goes later has been uninstalled, and must stay away. */
    private void create(Kind<?> kind, List<ObjectNode> entries, boolean starting) {
        if (!starting) {
            throw new IllegalStateException(
                    "there is no " + kind.name() + " " + wanted().name() + ", so its hooks are not called");
        }
        ObjectNode fresh = Manifests.object(kind.apiVersion(), kind.name(), "", wanted().name());
        // No stored object has this version, so the apply can only create.
        fresh.withObject("/metadata")
                .put("resourceVersion", "1")
                .putObject("annotations")
                .put(OWNER, Key.of(secret).toString());
        fresh.putArray("webhooks").addAll(entries);
        clientConfigs(fresh).forEach(config -> ((ObjectNode) config).put("caBundle", bundle()));
        try {
            client.apply(Untyped.of(fresh));
        } catch (ApiException e) {
            // Under the manifests' role, whose configuration is applied a moment after the Deployment.
            if (e.code() != 403) {
                throw e;
            }
        }
    }

    private static String nameOf(JsonNode hook) {
        return hook.path("name").asString("");
    }

    private void dropUnserved(Kind<?> kind, ObjectNode configuration, Set<String> served) {
        ObjectNode annotations = configuration.withObject("/metadata/annotations");
        ArrayNode hooks = configuration.withArray("/webhooks");
        List<String> doubted = List.of(annotations.path(UNSERVED).asString("").split(",", -1));
        List<String> unknown = hooks.valueStream()
                .map(Registration::nameOf)
                .filter(name -> !served.contains(name))
                .toList();
        if (unknown.isEmpty() || doubted.stream().anyMatch(served::contains)) {
            annotations.remove(UNSERVED);
            unservedSince.remove(kind);
        } else if (!doubted.equals(unknown)) {
            annotations.put(UNSERVED, String.join(",", unknown));
            unservedSince.put(kind, clock.nanos());
        } else {
            deletions.pass(
                    "removed " + String.join(", ", unknown) + " from " + kind.name() + " " + wanted().name(),
                    new Evidence.Unserved(
                            clock.since(unservedSince.computeIfAbsent(kind, unused -> clock.nanos())), PATIENCE),
                    () -> {
                        hooks.removeIf(hook -> unknown.contains(nameOf(hook)));
                        return annotations.remove(UNSERVED) != null;
                    });
        }
    }

    /** Sends what has changed, with the CA bundle, on condition that nobody else has written since the read. */
    private void write(ObjectNode live, ObjectNode next) {
        clientConfigs(next).forEach(config -> ((ObjectNode) config).put("caBundle", bundle()));
        if (!next.equals(live)) {
            List<JsonNode> operations =
                    new ArrayList<>(JsonPatches.diff(live, next).valueStream().toList());
            operations.add(Json.object()
                    .put("op", "replace")
                    .put("path", "/metadata/resourceVersion")
                    .set("value", live.at("/metadata/resourceVersion")));
            GenericKubernetesResource written = client.jsonPatch(Untyped.of(live), operations);
            if (isDeployed(next)) {
                disown(written);
            }
        }
    }

    /** A bundle that we held would outlive its hook in a server-side apply, and make a rollback invalid. */
    private void disown(GenericKubernetesResource object) {
        List<ManagedFieldsEntry> others = object.getMetadata().getManagedFields().stream()
                .filter(entry -> !entry.getManager().equals("watchkeeper"))
                .toList();
        client.patch(
                object,
                Map.of(
                        "metadata",
                        Map.of("resourceVersion", object.getMetadata().getResourceVersion(), "managedFields", others)));
    }

    private boolean hasConversionService() {
        return client.fetch(Service.class, new Key(address.secret().namespace(), address.conversionService()))
                .isPresent();
    }

    /** For a replica that stops. Its conversion's Service has gone only if the operator is being uninstalled. */
    void stopConvertingIfUninstalled() {
        for (String name : wanted().converted().keySet()) {
            ObjectNode live = read(Definitions.CRD, name)
                    .filter(crd -> isDeployed(crd) && Conversions.isOn(crd) && isOurs(crd))
                    .orElse(null);
            if (live == null || hasConversionService()) {
                continue;
            }
            try {
                deletions.pass(
                        "stopped serving all but the stored version of " + name,
                        new Evidence.Uninstalled(isOurs(live), "their conversion has been uninstalled"),
                        () -> {
                            write(live, Conversions.stopped(live));
                            return true;
                        });
            } catch (IllegalStateException e) {
                log.error("{}", Text.of(e));
            }
        }
    }

    /** After an uninstall and a new install, once the server has shown that it can call a replica. */
    private void resumeConversion(ObjectNode live) {
        String name = live.at("/metadata/name").asString();
        List<String> known = requireNonNull(wanted().converted().get(name)).stream()
                .map(kind -> Converter.version(kind.apiVersion()))
                .toList();
        List<String> stopped = Conversions.stoppedVersions(live);
        ObjectNode config = read(Configurations.KINDS.get(1), wanted().name())
                .flatMap(Conversions::clientConfigIn)
                .orElse(null);
        if (config == null || stopped.isEmpty() || !known.containsAll(stopped) || !hasConversionService()) {
            throw new IllegalStateException("the conversion of " + name
                    + " is off, so only its storage version is served; run `watchkeeper apply-crds`");
        }
        ObjectNode next = live.deepCopy();
        Conversions.serveAgain(next);
        next.withObject("/spec").set("conversion", Conversions.through(config));
        write(live, next);
        log.info("Serving {} of {} again", String.join(", ", stopped), name);
    }

    /** Deletes the admission configurations, if this install has registered them itself. */
    void remove() {
        for (Kind<GenericKubernetesResource> kind : Configurations.KINDS) {
            read(kind, wanted().name())
                    .ifPresent(found -> deletions.pass(
                            "deleted " + kind.name() + " " + wanted().name(),
                            new Evidence.Uninstalled(isOurs(found) && !isDeployed(found), "they were unregistered"),
                            () -> client.delete(Untyped.of(found))));
        }
    }
}
