package dev.watchkeeper.transport;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.regex.Pattern;

/**
 * A kind of object at one API version, and the class that its objects decode to.
 *
 * @param apiVersion such as {@code v1} or {@code apps/v1}
 * @param name such as {@code Pod}
 */
public record Kind<T extends HasMetadata>(String apiVersion, String name, Class<T> type) {
    private static final Pattern API_VERSION = Pattern.compile("([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*");
    private static final Pattern NAME = Pattern.compile("[A-Za-z][A-Za-z0-9-]*");

    public Kind {
        if (!API_VERSION.matcher(apiVersion).matches() || !NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("'" + apiVersion + "' and '" + name
                    + "' are not an API version and a kind, such as apps/v1 and Deployment");
        }
    }

    /** The kind of a fabric8 model class or custom resource class. */
    public static <T extends HasMetadata> Kind<T> of(Class<T> type) {
        String apiVersion = HasMetadata.getApiVersion(type);
        if (apiVersion == null) {
            throw new IllegalArgumentException(
                    type.getName() + " has no @Group and @Version; use Kind.of(apiVersion, name)");
        }
        return new Kind<>(apiVersion, HasMetadata.getKind(type), type);
    }

    /** A kind that has no Java class. */
    public static Kind<GenericKubernetesResource> of(String apiVersion, String name) {
        return new Kind<>(apiVersion, name, GenericKubernetesResource.class);
    }

    /** The API group; empty for the core group. */
    public String group() {
        return apiVersion.substring(0, Math.max(0, apiVersion.indexOf('/')));
    }

    @Override
    public String toString() {
        return apiVersion + " " + name;
    }
}
