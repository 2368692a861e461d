package dev.watchkeeper.cli.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cli.scaffold.internal.ExistingCrds;
import dev.watchkeeper.cli.scaffold.internal.Scaffold;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "new",
        description = "Write a new operator: a project with a resource, a reconciler, tests and manifests.")
final class NewCommand implements Callable<Integer> {
    @Parameters(paramLabel = "DIR", description = "A directory that is new, or holds only hidden files.")
    Path directory;

    @Option(names = "--group", paramLabel = "GROUP", description = "A domain of yours, such as example.com.")
    @Nullable
    String group;

    @Option(
            names = "--kind",
            paramLabel = "KIND",
            description = "The resource's kind, such as Widget. With --from-crd, the one to reconcile.")
    @Nullable
    String kind;

    @Option(
            names = "--from-crd",
            paramLabel = "FILE",
            description = "Start from the CRDs in this file, and ship them as they are.")
    @Nullable
    String crdFile;

    @Option(names = "--cluster-scoped", description = "The resource has no namespace.")
    boolean clusterScoped;

    @Option(names = "--framework", paramLabel = "NAME", description = "plain (the default), spring or quarkus.")
    Scaffold.Framework framework = Scaffold.Framework.PLAIN;

    @Option(names = "--build", paramLabel = "TOOL", description = "maven (the default) or gradle.")
    Scaffold.Build build = Scaffold.Build.MAVEN;

    @Override
    public Integer call() throws IOException {
        Scaffold scaffold = scaffold();
        scaffold.writeTo(directory).forEach(System.err::println);
        System.err.println(
                "Wrote the operator to " + Text.line(directory.toString(), 1000)
                        + ". Run `" + scaffold.verifyCommand() + "` there; its README goes on from that.\n"
                        + "If the build cannot find dev.watchkeeper, run `mvn install -Dquick -DskipTests` in Watchkeeper's checkout first.");
        return 0;
    }

    private Scaffold scaffold() throws IOException {
        if (crdFile == null) {
            if (group == null || kind == null) {
                throw new UsageException("give --group and --kind, or --from-crd");
            }
            return UsageException.checking(
                    () -> new Scaffold(requireNonNull(group), requireNonNull(kind), clusterScoped, framework, build));
        }
        Scaffold.requireFree(directory);
        ExistingCrds existing = CrdFile.forProject(crdFile, kind, group != null || clusterScoped);
        return UsageException.checking(() -> new Scaffold(existing, framework, build));
    }
}
