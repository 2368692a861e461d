package dev.watchkeeper.transport;

import io.fabric8.kubernetes.api.Pluralize;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A kind of object at one API version, and the class that its objects decode to.
 *
 * @param apiVersion such as {@code v1} or {@code apps/v1}
 * @param name such as {@code Pod}
 * @param plural such as {@code pods}. It serves to derive RBAC rules without a server, and has no part in equality.
 */
public record Kind<T extends HasMetadata>(String apiVersion, String name, Class<T> type, String plural) {
    private static final Pattern API_VERSION = Pattern.compile("([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*");
    private static final Pattern NAME = Pattern.compile("[A-Za-z][A-Za-z0-9-]*");

    /** An empty plural stands for the class's, or else the regular English one. */
    public Kind {
        if (!API_VERSION.matcher(apiVersion).matches() || !NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("'" + apiVersion + "' and '" + name
                    + "' are not an API version and a kind, such as apps/v1 and Deployment");
        }
        if (!plural.isEmpty() && !plural.matches("[a-z0-9][a-z0-9-]*")) {
            throw new IllegalArgumentException("'" + plural + "' is not a plural in lower case, such as deployments");
        }
    }

    /** The kind of a fabric8 model class or custom resource class. */
    public static <T extends HasMetadata> Kind<T> of(Class<T> type) {
        String apiVersion = HasMetadata.getApiVersion(type);
        if (apiVersion == null) {
            throw new IllegalArgumentException(
                    type.getName() + " has no @Group and @Version; use Kind.of(apiVersion, name)");
        }
        return new Kind<>(apiVersion, HasMetadata.getKind(type), type, "");
    }

    /** A kind that has no Java class. */
    public static Kind<GenericKubernetesResource> of(String apiVersion, String name) {
        return of(apiVersion, name, "");
    }

    /** The same for one whose plural is not the regular English one. */
    public static Kind<GenericKubernetesResource> of(String apiVersion, String name, String plural) {
        return new Kind<>(apiVersion, name, GenericKubernetesResource.class, plural);
    }

    /** The name of its resource, as in a URL or an RBAC rule. */
    @Override
    public String plural() {
        return !plural.isEmpty()
                ? plural
                : type.equals(GenericKubernetesResource.class)
                        ? Pluralize.toPlural(name.toLowerCase(Locale.ROOT))
                        : HasMetadata.getPlural(type);
    }

    /** The API group; empty for the core group. */
    public String group() {
        return apiVersion.substring(0, Math.max(0, apiVersion.indexOf('/')));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Kind<?> kind
                && name.equals(kind.name)
                && apiVersion.equals(kind.apiVersion)
                && type.equals(kind.type);
    }

    @Override
    public int hashCode() {
        return Objects.hash(apiVersion, name, type);
    }

    @Override
    public String toString() {
        return apiVersion + " " + name;
    }
}
