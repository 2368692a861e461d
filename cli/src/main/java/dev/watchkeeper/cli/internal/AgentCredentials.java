package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.fleet.Host;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.auth.InlineKubeconfig;
import dev.watchkeeper.transport.internal.auth.Kubeconfig;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.node.ObjectNode;

/**
 * Credentials with which an agent can write only its own host's heartbeat and its own workloads' status. RBAC confines
 * the first by name. It cannot confine the second, so an admission policy does.
 */
record AgentCredentials(Cluster cluster, Client client, Host host) {
    private static final String PREFIX = "watchkeeper-agent-";
    private static final String POLICY = "watchkeeper-fleet-agents";
    private static final Duration POLICY_DELAY = Duration.ofSeconds(30);

    private static final String POLICY_MANIFESTS = """
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicy
            metadata: {name: %1$s}
            spec:
              failurePolicy: Fail
              matchConstraints:
                resourceRules:
                - {apiGroups: [fleet.watchkeeper.dev], apiVersions: ['*'], operations: [UPDATE], resources: [workloads/status]}
                - {apiGroups: [coordination.k8s.io], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: [leases]}
              matchConditions:
              - name: agents
                expression: request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':%2$s')
              validations:
              - expression: >-
                  request.resource.resource != 'workloads' || (has(oldObject.spec) && has(oldObject.spec.host)
                  && request.userInfo.username.endsWith(':%2$s' + oldObject.spec.host))
                message: an agent reports only on the workloads of its own host
                reason: Forbidden
              - expression: request.resource.resource != 'leases' || !has(object.metadata.finalizers)
                message: a heartbeat takes no finalizer
                reason: Forbidden
            ---
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicyBinding
            metadata: {name: %1$s}
            spec: {policyName: %1$s, validationActions: [Deny]}
            """;

    private static final String ACCOUNT_MANIFESTS = """
            apiVersion: v1
            kind: ServiceAccount
            automountServiceAccountToken: false
            ---
            apiVersion: rbac.authorization.k8s.io/v1
            kind: Role
            rules:
            - {apiGroups: [fleet.watchkeeper.dev], resources: [hosts], resourceNames: ['%2$s'], verbs: [get, list, watch]}
            - {apiGroups: [fleet.watchkeeper.dev], resources: [workloads], verbs: [get, list, watch]}
            - {apiGroups: [fleet.watchkeeper.dev], resources: [workloads/status], verbs: [patch]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: ['%2$s'], verbs: [get, create, patch, delete]}
            ---
            apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: '%1$s'}
            subjects: [{kind: ServiceAccount, name: '%1$s', namespace: '%3$s'}]
            """;

    /** The account and its role are the Host's children, so removing the Host revokes every token. */
    TokenRequest issue(Duration lifetime) throws InterruptedException {
        Key key = Key.of(host);
        if (key.name().startsWith(MonitorWatch.LEASE)) {
            throw new IllegalArgumentException(
                    "the heartbeat of " + key.name() + " could be the monitors' Lease; give the Host another name");
        }
        try {
            client.applyAll(objects(POLICY_MANIFESTS.formatted(POLICY, PREFIX)));
        } catch (ApiException e) {
            // A namespace's administrator may rely on a policy that is there. It is proven below.
            if (e.code() != 403) {
                throw e;
            }
        }
        List<GenericKubernetesResource> account =
                objects(ACCOUNT_MANIFESTS.formatted(PREFIX + key.name(), key.name(), key.namespace()));
        account.forEach(object -> object.setMetadata(new ObjectMetaBuilder()
                .withNamespace(key.namespace())
                .withName(PREFIX + key.name())
                .withOwnerReferences(new OwnerReference(
                        host.getApiVersion(),
                        null,
                        true,
                        host.getKind(),
                        key.name(),
                        host.getMetadata().getUid()))
                .build()));
        client.applyAll(account);
        TokenRequest token = client.createSubresource(
                account.get(0),
                "token",
                Map.of(
                        "apiVersion",
                        "authentication.k8s.io/v1",
                        "kind",
                        "TokenRequest",
                        "spec",
                        Map.of("expirationSeconds", lifetime.toSeconds())),
                TokenRequest.class);
        awaitPolicy(token);
        return token;
    }

    private static List<GenericKubernetesResource> objects(String yaml) {
        var serialization = new KubernetesSerialization();
        return Arrays.stream(yaml.split("---\n"))
                .map(each -> serialization.unmarshal(each, GenericKubernetesResource.class))
                .toList();
    }

    /** No token is handed out until the server has been seen to refuse it something that only the policy forbids. */
    private void awaitPolicy(TokenRequest token) throws InterruptedException {
        Lease forbidden = new LeaseBuilder()
                .withNewMetadata()
                .withNamespace(host.getMetadata().getNamespace())
                .withName(host.getMetadata().getName())
                .withFinalizers("fleet.watchkeeper.dev/probe")
                .endMetadata()
                .build();
        Config config = InlineKubeconfig.load(kubeconfig(token).getBytes(UTF_8), false);
        config.setHttpsProxy(cluster.config().getHttpsProxy());
        config.setNoProxy(cluster.config().getNoProxy());
        try (Manager agent = Manager.builder().cluster(Cluster.of(config)).build()) {
            for (Deadline deadline = Deadline.after(Clock.SYSTEM, POLICY_DELAY);
                    !deadline.hasPassed();
                    Thread.sleep(200)) {
                try {
                    agent.client().dryRun().apply(forbidden);
                } catch (ApiException e) {
                    if (Text.of(e).contains(POLICY)) {
                        return;
                    }
                    if (e.code() != 403) {
                        throw e;
                    }
                }
            }
        }
        throw new IllegalStateException("the ValidatingAdmissionPolicy " + POLICY
                + " is not in force, so no credentials are given; run this command once as a cluster administrator");
    }

    String kubeconfig(TokenRequest token) {
        ObjectNode root =
                Json.object().put("apiVersion", "v1").put("kind", "Config").put("current-context", "agent");
        root.putArray("clusters").addObject().put("name", "fleet").set("cluster", Kubeconfig.server(cluster.config()));
        root.putArray("users")
                .addObject()
                .put("name", "agent")
                .putObject("user")
                .put("token", token.getStatus().getToken());
        root.putArray("contexts")
                .addObject()
                .put("name", "agent")
                .putObject("context")
                .put("cluster", "fleet")
                .put("user", "agent")
                .put("namespace", host.getMetadata().getNamespace());
        return Yaml.write(List.of(root));
    }
}
