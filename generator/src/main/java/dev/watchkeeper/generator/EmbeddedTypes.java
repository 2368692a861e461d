package dev.watchkeeper.generator;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.watchkeeper.webhook.internal.Schemas;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.KubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.SecretReference;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.autoscaling.v2.HorizontalPodAutoscaler;
import io.fabric8.kubernetes.api.model.batch.v1.CronJob;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * Recognises a Kubernetes type that a CRD embeds. A schema names no type, so it is told by its shape: a class of
 * fabric8's stands for a schema if it can hold all the values, and if the likeness is no coincidence.
 */
final class EmbeddedTypes {
    /** With fewer values in common, the field's name or description must point to the class too. */
    private static final int CONVINCING = 6;

    private static final int MISFIT = -1;

    /** Words of class names that say nothing about a field. */
    private static final Set<String> VAGUE =
            Set.of("spec", "status", "source", "config", "object", "options", "action", "policy", "reference");

    private static final Map<Class<?>, Map<String, Type>> FIELDS = new LinkedHashMap<>();

    static {
        Stream.of(
                        Condition.class,
                        StatefulSet.class,
                        Deployment.class,
                        DaemonSet.class,
                        CronJob.class,
                        Service.class,
                        Ingress.class,
                        NetworkPolicy.class,
                        PodDisruptionBudget.class,
                        HorizontalPodAutoscaler.class,
                        PolicyRule.class,
                        ObjectReference.class,
                        SecretReference.class)
                .forEach(EmbeddedTypes::collect);
    }

    private record Match(Class<?> type, int values, int words, double coverage) {
        static final Comparator<Match> LIKELIER = Comparator.comparingInt(Match::values)
                .thenComparingInt(Match::words)
                .thenComparingDouble(Match::coverage);
    }

    private EmbeddedTypes() {}

    private static void collect(Type type) {
        if (type instanceof ParameterizedType generic) {
            Arrays.stream(generic.getActualTypeArguments()).forEach(EmbeddedTypes::collect);
        } else if (type instanceof Class<?> model
                && KubernetesResource.class.isAssignableFrom(model)
                && !isScalar(model)
                && !FIELDS.containsKey(model)) {
            Map<String, Type> fields = Arrays.stream(model.getDeclaredFields())
                    .filter(field -> field.isAnnotationPresent(JsonProperty.class))
                    .collect(Collectors.toMap(
                            field -> field.getAnnotation(JsonProperty.class).value(), Field::getGenericType));
            FIELDS.put(model, fields);
            fields.values().forEach(EmbeddedTypes::collect);
        }
    }

    private static boolean isScalar(Type type) {
        return type.equals(Quantity.class) || type.equals(IntOrString.class);
    }

    /** Empty if no class fits, or if two are equally likely. */
    static Optional<Class<?>> of(String field, JsonNode schema) {
        if (Schemas.is(Schemas.INT_OR_STRING, schema)
                && schema.path("pattern").asString("").contains("[KMGTPE]i")) {
            return Optional.of(Quantity.class);
        }
        JsonNode fields = schema.path("properties");
        if (field.equals("conditions")
                && fields.has("type")
                && fields.has("status")
                && valuesIn(schema, Condition.class) > 0) {
            return Optional.of(Condition.class);
        }
        List<Match> matches = FIELDS.keySet().stream()
                // These stand only within another type. Alone, they would be mistaken for their like.
                .filter(type -> !type.getSimpleName().matches(".*(Status|Condition)|VolumeResourceRequirements"))
                .map(type -> match(field, schema, type))
                .filter(match -> match.values() >= CONVINCING
                        ? match.coverage() >= 0.5 || match.words() > 0
                        : match.values() > 0 && match.coverage() >= 0.5 && match.words() > (match.values() < 2 ? 1 : 0))
                .sorted(Match.LIKELIER.reversed())
                .limit(2)
                .toList();
        return matches.isEmpty() || (matches.size() == 2 && Match.LIKELIER.compare(matches.get(0), matches.get(1)) == 0)
                ? Optional.empty()
                : Optional.of(matches.get(0).type());
    }

    private static Match match(String field, JsonNode schema, Class<?> type) {
        int values = schema.path("properties").isEmpty() ? MISFIT : valuesIn(schema, type);
        if (values == MISFIT) {
            return new Match(type, MISFIT, 0, 0);
        }
        String name = field.toLowerCase(Locale.ROOT);
        long words = Arrays.stream(type.getSimpleName().split("(?<=[a-z])(?=[A-Z])"))
                .map(word -> word.toLowerCase(Locale.ROOT))
                .filter(word -> !VAGUE.contains(word) && name.contains(word))
                .count();
        boolean described = schema.path("description").asString("").startsWith(type.getSimpleName() + " ");
        double coverage = Math.min(
                1,
                (double) schema.get("properties").size()
                        / requireNonNull(FIELDS.get(type)).size());
        return new Match(type, values, (int) words + (described ? 2 : 0), coverage);
    }

    /** How many of a schema's plain values a type has a field for. */
    private static int valuesIn(JsonNode schema, Type type) {
        String sort = Schemas.is(Schemas.INT_OR_STRING, schema)
                ? "either"
                : schema.path("type").asString("");
        if (type instanceof ParameterizedType generic) {
            Type[] arguments = generic.getActualTypeArguments();
            JsonNode inner = schema.path(generic.getRawType().equals(List.class) ? "items" : Schemas.OTHERS);
            return inner.isObject() ? valuesIn(inner, arguments[arguments.length - 1]) : MISFIT;
        }
        Map<String, Type> fields = FIELDS.get(type);
        if (fields != null) {
            return sort.equals("object") ? valuesInObject(schema, type, fields) : MISFIT;
        }
        boolean fits = switch (sort) {
            case "string" -> type.equals(String.class) || isScalar(type);
            case "boolean" -> type.equals(Boolean.class);
            case "integer" ->
                type.equals(Long.class)
                        || type.equals(IntOrString.class)
                        || (type.equals(Integer.class)
                                && !schema.path("format").asString("").equals("int64"));
            case "either" -> isScalar(type);
            default -> false;
        };
        return fits ? 1 : MISFIT;
    }

    private static int valuesInObject(JsonNode schema, Type type, Map<String, Type> fields) {
        JsonNode properties = schema.path("properties");
        // The class of a whole object writes its kind, which such a schema would refuse.
        if (schema.has(Schemas.OTHERS)
                || (HasMetadata.class.isAssignableFrom((Class<?>) type) && !properties.has("kind"))) {
            return MISFIT;
        }
        int values = 0;
        int unknown = 0;
        for (Map.Entry<String, JsonNode> property : properties.properties()) {
            Type field = fields.get(property.getKey());
            int inner = field == null ? 0 : valuesIn(property.getValue(), field);
            if (inner == MISFIT) {
                return MISFIT;
            }
            values += inner;
            unknown += field == null ? 1 : 0;
        }
        // A field of a later Kubernetes, or one that has gone, is among the additional properties.
        return unknown * 8 <= properties.size() ? values : MISFIT;
    }
}
