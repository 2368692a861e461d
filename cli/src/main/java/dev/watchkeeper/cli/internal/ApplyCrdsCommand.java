package dev.watchkeeper.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.packaging.cluster.internal.CrdRollout;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.transport.internal.http.Request;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "apply-crds",
        description =
                "Apply CRDs without dropping a field, and serve a new version only once the operator's Pods convert it.")
final class ApplyCrdsCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", description = "The CRDs, as YAML or JSON; - for standard input.")
    String file;

    @Option(
            names = "--wait",
            description = "Wait for the Pods, and fail if a CRD is not up to date after five minutes.")
    boolean waits;

    @Mixin
    ClusterOptions options;

    @Override
    public Integer call() throws IOException, InterruptedException {
        CrdFile given = CrdFile.read(file);
        for (ObjectNode other : given.others()) {
            if (!other.path("kind").asString("").matches("ClusterRole(Binding)?")) {
                throw new IOException(file + " holds a " + other.path("kind").asString("document without a kind")
                        + "; apply-crds takes only CRDs, and the ClusterRoles and bindings that go with them");
            }
        }
        try (var server = new CrdServer(options.cluster())) {
            CrdRollout.apply(server, given.crds().values(), waits, System.err::println);
            for (ObjectNode role : given.others()) {
                String path = "/apis/rbac.authorization.k8s.io/v1/"
                        + role.path("kind").asString().toLowerCase(Locale.ROOT) + "s/"
                        + URLEncoder.encode(role.at("/metadata/name").asString(""), UTF_8);
                server.rest()
                        .tree(Request.write("PATCH", path, Request.APPLY_PATCH, role)
                                .with("fieldManager", "watchkeeper")
                                .with("force", true));
            }
        }
        return 0;
    }
}
