package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Issues a certificate, and tells the API server of the hooks. The certificate is kept in a Secret, so that every
 * replica presents the same one.
 *
 * @param clientConfig how the API server reaches a path, given the port that is listened on
 */
record Registration(
        Client client, Key secret, String host, BiFunction<Integer, String, Map<String, Object>> clientConfig) {
    private static final String HOST = "watchkeeper.dev/issued-for";
    private static final String ADMISSION = "admissionregistration.k8s.io/v1";

    /** {@code authority} is in base64, as a CA bundle is. */
    record Issued(Identity identity, String authority) {}

    Issued certificate() {
        for (int attempt = 1; ; attempt++) {
            Secret stored = client.fetch(Secret.class, secret).orElse(null);
            String issuedFor = stored == null
                    ? null
                    : stored.getMetadata().getAnnotations().get(HOST);
            if (stored != null && issuedFor == null) {
                throw new IllegalStateException(
                        "the Secret " + secret + " was not made for these webhooks; choose another name");
            }
            if (stored != null && host.equals(issuedFor)) {
                UnaryOperator<String> text = name ->
                        new String(Base64.getDecoder().decode(stored.getData().getOrDefault(name, "")), UTF_8);
                return new Issued(
                        new Identity(text.apply("tls.crt"), text.apply("tls.key")),
                        stored.getData().getOrDefault("ca.crt", ""));
            }
            var authority = new Authority();
            Identity identity = authority.issue("CN=webhooks", List.of(host));
            Secret fresh = (stored == null ? new SecretBuilder() : stored.edit())
                    .editOrNewMetadata()
                    .withNamespace(secret.namespace())
                    .withName(secret.name())
                    .addToAnnotations(HOST, host)
                    .endMetadata()
                    .withType("kubernetes.io/tls")
                    .withStringData(Map.of(
                            "tls.crt",
                            identity.certificate(),
                            "tls.key",
                            identity.key(),
                            "ca.crt",
                            authority.certificate()))
                    .build();
            try {
                if (stored == null) {
                    client.create(fresh);
                } else {
                    client.update(fresh);
                }
            } catch (ApiException anotherReplicaWasFirst) {
                if (anotherReplicaWasFirst.code() != 409 || attempt > 3) {
                    throw anotherReplicaWasFirst;
                }
            }
        }
    }

    void register(Collection<Hook> hooks, int port, String authority, Duration deadline) {
        Function<String, Map<String, Object>> reach = path -> {
            Map<String, Object> config = new HashMap<>(clientConfig.apply(port, path));
            config.put("caBundle", authority);
            return config;
        };
        for (boolean mutating : List.of(true, false)) {
            List<Map<String, Object>> entries = hooks.stream()
                    .flatMap(hook -> hook instanceof AdmissionHook<?> admission
                                    && (admission.purpose() == AdmissionHook.Purpose.MUTATE) == mutating
                            ? Stream.of(entry(admission, reach.apply(admission.path()), deadline))
                            : Stream.empty())
                    .toList();
            if (entries.isEmpty()) {
                remove(mutating);
            } else {
                client.apply(new GenericKubernetesResourceBuilder()
                        .withApiVersion(ADMISSION)
                        .withKind(configuration(mutating).name())
                        .withNewMetadata()
                        .withName(secret.name())
                        .endMetadata()
                        .addToAdditionalProperties("webhooks", entries)
                        .build());
            }
        }
        convertedCrds(hooks)
                .forEach(name -> client.patch(
                        client.fetch(CustomResourceDefinition.class, new Key("", name))
                                .orElseThrow(() -> new KindNotServedException(name)),
                        Map.of(
                                "spec",
                                Map.of(
                                        "conversion",
                                        Map.of(
                                                "strategy",
                                                "Webhook",
                                                "webhook",
                                                Map.of(
                                                        "conversionReviewVersions",
                                                        List.of("v1"),
                                                        "clientConfig",
                                                        reach.apply(ConversionHook.PATH)))))));
    }

    private static List<String> convertedCrds(Collection<Hook> hooks) {
        return hooks.stream()
                .flatMap(hook ->
                        hook instanceof ConversionHook conversion ? conversion.steps().stream() : Stream.empty())
                .map(step -> HasMetadata.getFullResourceName(step.from().type()))
                .distinct()
                .toList();
    }

    /** RBAC cannot confine a POST to one name. It can confine an apply that creates. */
    List<PolicyRule> rules(Collection<Hook> hooks) {
        List<PolicyRule> rules = new ArrayList<>();
        rules.add(rule("", "secrets", List.of(), "create"));
        rules.add(rule("", "secrets", List.of(secret.name()), "get", "update"));
        for (boolean mutating : List.of(true, false)) {
            Kind<?> kind = configuration(mutating);
            rules.add(rule(kind.group(), kind.plural(), List.of(secret.name()), "get", "create", "patch", "delete"));
        }
        List<String> crds = convertedCrds(hooks);
        if (!crds.isEmpty()) {
            rules.add(rule("apiextensions.k8s.io", "customresourcedefinitions", crds, "get", "patch"));
        }
        return rules;
    }

    private static PolicyRule rule(String group, String resource, List<String> names, String... verbs) {
        return new PolicyRuleBuilder()
                .withApiGroups(group)
                .withResources(resource)
                .withResourceNames(names)
                .withVerbs(verbs)
                .build();
    }

    void remove(boolean mutating) {
        client.fetch(configuration(mutating), new Key("", secret.name()))
                .ifPresent(found -> new Deletions("The webhooks", () -> null, line -> {})
                        .pass(
                                "deleted " + found.getKind() + " " + secret.name(),
                                "they have no such hook",
                                () -> true,
                                () -> client.delete(found)));
    }

    private static Kind<GenericKubernetesResource> configuration(boolean mutating) {
        return Kind.of(ADMISSION, (mutating ? "Mutating" : "Validating") + "WebhookConfiguration");
    }

    private static Map<String, Object> entry(
            AdmissionHook<?> hook, Map<String, Object> clientConfig, Duration deadline) {
        Map<String, Object> rule = Map.of(
                "apiGroups",
                List.of(hook.kind().group()),
                "apiVersions",
                List.of(hook.version()),
                "resources",
                List.of(HasMetadata.getPlural(hook.kind().type())),
                "operations",
                hook.purpose() == AdmissionHook.Purpose.VALIDATE_DELETE
                        ? List.of("DELETE")
                        : List.of("CREATE", "UPDATE"));
        return Map.of(
                "name",
                String.join(
                                ".",
                                hook.purpose().name().replace('_', '-'),
                                hook.kind().name(),
                                hook.version(),
                                hook.kind().group().isEmpty()
                                        ? "core"
                                        : hook.kind().group())
                        .toLowerCase(Locale.ROOT),
                "rules",
                List.of(rule),
                "clientConfig",
                clientConfig,
                "admissionReviewVersions",
                List.of("v1"),
                "sideEffects",
                "NoneOnDryRun",
                "failurePolicy",
                "Fail",
                "timeoutSeconds",
                deadline.toSeconds() + 2);
    }
}
