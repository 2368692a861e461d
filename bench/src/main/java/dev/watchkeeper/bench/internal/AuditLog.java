package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBindingBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.databind.node.ObjectNode;

/** Counts requests on the server's side, and so alike for every client. The administrator's are left out. */
final class AuditLog {
    private static final String GROUP = "peers";
    // A watch is logged when its answer starts and again when it ends; other requests have only the latter stage.
    private static final String POLICY = """
            apiVersion: audit.k8s.io/v1
            kind: Policy
            omitStages: [RequestReceived]
            rules:
            - {level: Metadata, userGroups: [%1$s], verbs: [watch], omitStages: [ResponseComplete]}
            - {level: Metadata, userGroups: [%1$s]}
            """.formatted(GROUP);

    record Entry(String user, String verb, int code) {
        boolean isWrite() {
            return !List.of("get", "list", "watch").contains(verb);
        }
    }

    private final Path log;
    private long position;

    AuditLog(Path scratch) throws IOException {
        log = Files.createTempFile(scratch, "audit-", ".log");
    }

    /** Starts a control plane, with no controller manager, that writes this log. */
    ControlPlane startControlPlane() throws IOException {
        Path policy = Files.writeString(log.resolveSibling("audit-policy.yaml"), POLICY);
        ControlPlane plane = ControlPlane.builder()
                .withoutControllerManager()
                .apiServerFlags(
                        "--audit-policy-file=" + policy, "--audit-log-path=" + log, "--audit-log-maxsize=100000")
                .start();
        plane.client()
                .resource(new ClusterRoleBindingBuilder()
                        .withNewMetadata()
                        .withName(GROUP)
                        .endMetadata()
                        .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", "cluster-admin")
                        .addNewSubject("rbac.authorization.k8s.io", "Group", GROUP, null)
                        .build())
                .create();
        return plane;
    }

    /** The kubeconfig of a user whose requests are logged, and who may do anything. */
    static Path kubeconfig(ControlPlane plane, String user) {
        return plane.kubeconfig(plane.config(user + ",O=" + GROUP));
    }

    /** Grows with each request. */
    long size() throws IOException {
        return Files.size(log);
    }

    /** The requests since the last call. */
    List<Entry> take() throws IOException {
        String text;
        try (InputStream in = Files.newInputStream(log)) {
            in.skipNBytes(position);
            text = new String(in.readAllBytes(), ISO_8859_1);
        }
        int whole = text.lastIndexOf('\n') + 1;
        position += whole;
        return text.substring(0, whole)
                .lines()
                .map(line -> Json.tree(line.getBytes(ISO_8859_1)))
                .map(event -> new Entry(
                        event.at("/user/username").asString(),
                        event.path("verb").asString(),
                        event.at("/responseStatus/code").asInt(0)))
                .toList();
    }

    /** The number of requests in all, of writes, of those that failed, and of each verb. */
    static ObjectNode count(List<Entry> requests) {
        ObjectNode counts = Json.object()
                .put("requests", requests.size())
                .put("writes", requests.stream().filter(Entry::isWrite).count())
                .put(
                        "failed",
                        requests.stream()
                                .filter(request -> request.code() >= 400)
                                .count());
        for (String verb : List.of("get", "list", "watch", "create", "update", "patch", "delete")) {
            counts.put(
                    verb,
                    requests.stream()
                            .filter(request -> request.verb().equals(verb))
                            .count());
        }
        return counts;
    }
}
