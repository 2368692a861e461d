package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.scaffold.internal.Edits;
import dev.watchkeeper.cli.scaffold.internal.Project;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "add",
        description = "Add to a project of `watchkeeper new`. No file is replaced.",
        synopsisSubcommandLabel = "COMMAND")
final class AddCommand {
    @Option(
            names = "--dir",
            paramLabel = "DIR",
            scope = CommandLine.ScopeType.INHERIT,
            description = "The project. Default: the current directory.")
    Path directory = Path.of(".");

    private interface Addition {
        Edits to(Project project) throws IOException;
    }

    @Command(name = "kind", description = "Add a custom resource with its reconciler and tests.")
    int kind(
            @Parameters(paramLabel = "KIND", arity = "0..1", description = "With --from-crd, the one to reconcile.")
                    @Nullable
                    String kind,
            @Option(
                            names = "--from-crd",
                            paramLabel = "FILE",
                            description = "Take the CRDs in this file, and ship them as they are.")
                    @Nullable
                    String crdFile,
            @Option(names = "--group", paramLabel = "GROUP", description = "Default: that of the project's kinds.")
                    @Nullable
                    String group,
            @Option(names = "--cluster-scoped", description = "The resource has no namespace.") boolean clusterScoped)
            throws IOException {
        if (crdFile != null) {
            return add(project -> project.addKinds(CrdFile.forProject(crdFile, kind, group != null || clusterScoped)));
        } else if (kind == null) {
            throw new UsageException("give a KIND, or --from-crd");
        }
        return add(project -> project.addKind(kind, group, clusterScoped));
    }

    @Command(name = "webhook", description = "Add defaulting and validation for one of the project's kinds.")
    int webhook(@Parameters(paramLabel = "KIND") String kind) throws IOException {
        return add(project -> project.addWebhook(kind));
    }

    @Command(name = "version", description = "Add a version of one of the project's kinds, with its conversion.")
    int version(@Parameters(paramLabel = "KIND") String kind, @Parameters(paramLabel = "VERSION") String version)
            throws IOException {
        return add(project -> project.addVersion(kind, version));
    }

    @Command(name = "chart", description = "Add a Helm chart, which the build keeps in step with deploy/.")
    int chart() throws IOException {
        return add(Project::addChart);
    }

    private int add(Addition addition) throws IOException {
        Edits edits;
        try {
            edits = addition.to(new Project(directory));
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        }
        edits.write().forEach(System.err::println);
        System.err.println("The next build derives the manifests again.");
        return 0;
    }
}
