package dev.watchkeeper.webhook.internal;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** How the manifests wire a conversion, and how it is turned off and on again in a CRD. */
public final class Conversions {
    /** On what the manifests hold, which a running operator does not register anew. */
    public static final String DEPLOYED = "watchkeeper.dev/deployed";

    /** On a CRD whose conversion was turned off at an uninstall. It lists the versions to serve again. */
    public static final String STOPPED = "watchkeeper.dev/conversion-stopped";

    /** The annotation in which an object carries what its version cannot hold: JSON, or base64 of it gzipped. */
    public static final String OTHER_VERSIONS = "watchkeeper.dev/other-versions";

    /** The label of an object with an {@link Omission}. It names the version that has all its fields. */
    public static final String WHOLE_IN = "watchkeeper.dev/whole-in";

    /** The name of the hook that refuses a write which would lose a field. */
    public static final String GUARD = "check-fields.watchkeeper.dev";

    public static final String PATH = "/convert";
    public static final String PROBE_PATH = PATH + "-probe";

    private Conversions() {}

    /** The label of a Pod that converts to and from a version. */
    public static String podLabel(String kind, String version) {
        return "conversion.watchkeeper.dev/" + kind.toLowerCase(Locale.ROOT) + "." + version;
    }

    public static boolean isOn(JsonNode crd) {
        return crd.at("/spec/conversion/strategy").asString("").equals("Webhook");
    }

    /** How the server reaches the conversion's Service, with the CA bundle, as a webhook configuration has it. */
    public static Optional<ObjectNode> clientConfigIn(JsonNode configuration) {
        return configuration
                .path("webhooks")
                .valueStream()
                .map(hook -> hook.path("clientConfig"))
                .filter(config -> config.at("/service/path").asString("").equals(PROBE_PATH) && config.has("caBundle"))
                .findFirst()
                .map(probe -> {
                    var config = (ObjectNode) probe.deepCopy();
                    config.withObject("/service").put("path", PATH);
                    return config;
                });
    }

    /** A CRD's {@code spec.conversion}. */
    public static ObjectNode through(ObjectNode clientConfig) {
        ObjectNode conversion = Json.object().put("strategy", "Webhook");
        conversion
                .putObject("webhook")
                .set("clientConfig", clientConfig)
                .putArray("conversionReviewVersions")
                .add("v1");
        return conversion;
    }

    /**
     * A conversion that nobody serves fails lists, and stops the garbage collector and the deletion of namespaces. In
     * the result only the storage version is served, which needs none.
     *
     * @throws IllegalStateException if objects may be stored in another version, as they would lose fields
     */
    public static ObjectNode stopped(ObjectNode crd) {
        String name = crd.at("/metadata/name").asString("");
        if (crd.at("/status/storedVersions").size() > 1) {
            throw new IllegalStateException(name
                    + " has objects stored in several versions, and cannot be read without its conversion. Install the operator again, and run `watchkeeper migrate "
                    + name + "` before you uninstall it");
        }
        ObjectNode next = crd.deepCopy();
        List<String> served = new ArrayList<>();
        for (JsonNode version : next.at("/spec/versions")) {
            if (version.path("served").asBoolean(false)) {
                served.add(version.path("name").asString(""));
            }
            ((ObjectNode) version).put("served", version.path("storage").asBoolean(false));
        }
        next.withObject("/metadata/annotations").put(STOPPED, String.join(",", served));
        next.withObject("/spec").putObject("conversion").put("strategy", "None");
        return next;
    }

    /** The versions that were served before the conversion was turned off; none if it was not. */
    public static List<String> stoppedVersions(JsonNode crd) {
        JsonNode mark = crd.at("/metadata/annotations").path(STOPPED);
        return mark.isString() ? List.of(mark.asString().split(",", -1)) : List.of();
    }

    /** Serves the versions that {@link #stopped} has turned off. The caller gives the CRD its conversion. */
    public static void serveAgain(ObjectNode crd) {
        for (JsonNode version : crd.at("/spec/versions")) {
            ((ObjectNode) version)
                    .put(
                            "served",
                            stoppedVersions(crd).contains(version.path("name").asString("")));
        }
        crd.withObject("/metadata/annotations").remove(STOPPED);
    }
}
