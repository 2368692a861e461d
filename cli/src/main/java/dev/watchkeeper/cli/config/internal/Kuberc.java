package dev.watchkeeper.cli.config.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.Text;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** kubectl's preferences, of which only the policy for credential plugins concerns this command. */
public final class Kuberc {
    private final Path file;
    private final String policy;
    private final List<String> allowed;

    private Kuberc(YamlFile root) {
        file = root.file();
        YamlFile list = root.member("credentialPluginAllowlist");
        YamlFile chosen = root.member("credentialPluginPolicy");
        policy = chosen.text("").isEmpty() ? "AllowAll" : chosen.text("");
        allowed = list.items().stream()
                .map(entry -> entry.member("command").text(entry.member("name").text("")))
                .toList();
        chosen.checking(() -> {
            if (Stream.of("AllowAll", "DenyAll", "Allowlist").noneMatch(policy::equalsIgnoreCase)) {
                throw new IllegalArgumentException("credentialPluginPolicy is AllowAll, DenyAll or Allowlist, not '"
                        + Text.line(policy, 100) + "'");
            }
            if (policy.equalsIgnoreCase("Allowlist") ? allowed.isEmpty() || allowed.contains("") : !allowed.isEmpty()) {
                throw new IllegalArgumentException(
                        "the policy Allowlist and a credentialPluginAllowlist of commands need each other");
            }
            return true;
        });
    }

    /**
     * Throws if the user's preferences forbid a command.
     *
     * @param given the file of {@code --kuberc}
     */
    public static void requireAllowed(
            String command, @Nullable Path given, UnaryOperator<@Nullable String> environment) {
        Function<String, String> variable = name -> requireNonNullElse(environment.apply(name), "");
        if (variable.apply("KUBERC").equals("off")
                || variable.apply("KUBECTL_KUBERC").equalsIgnoreCase("false")) {
            return;
        }
        boolean named = given != null || !variable.apply("KUBERC").isEmpty();
        String home = variable.apply("HOME").isEmpty() ? System.getProperty("user.home") : variable.apply("HOME");
        Path file =
                given != null ? given : named ? Path.of(variable.apply("KUBERC")) : Path.of(home, ".kube", "kuberc");
        try {
            if (named || Files.exists(file)) {
                preferences(file).ifPresent(found -> new Kuberc(found).judge(command, variable.apply("PATH")));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(
                    e instanceof NoSuchFileException ? "there is no file " + file : Text.of(e), e);
        }
    }

    /**
     * kubectl takes the first document of a version that it knows, so that one file can serve several releases. If
     * there is none, a policy in the first document is still obeyed.
     */
    private static Optional<YamlFile> preferences(Path file) throws IOException {
        List<YamlFile> documents = YamlFile.documents(file);
        return documents.stream()
                .filter(document -> document.isMapping()
                        && document.member("kind").text("").equals("Preference")
                        && document.member("apiVersion")
                                .text("")
                                .matches("kubectl\\.config\\.k8s\\.io/v1(alpha|beta)1"))
                .findFirst()
                .or(() -> documents.stream().findFirst());
    }

    private void judge(String command, String path) {
        Optional<Path> program = find(command, path);
        if (!policy.equalsIgnoreCase("AllowAll")
                && allowed.stream()
                        .noneMatch(entry ->
                                entry.equals(command) || (program.isPresent() && program.equals(find(entry, path))))) {
            throw new IllegalStateException("the credential plugin '" + command
                    + "' is not allowed by the credentialPluginPolicy " + policy + " in " + file);
        }
    }

    /** Links are not followed, as kubectl does not follow them. */
    private static Optional<Path> find(String command, String path) {
        Stream<Path> places = command.contains(File.separator)
                ? Stream.of(Path.of(command))
                : Arrays.stream(path.split(File.pathSeparator)).map(directory -> Path.of(directory, command));
        return places.filter(place -> Files.isRegularFile(place) && Files.isExecutable(place))
                .findFirst()
                .map(place -> place.toAbsolutePath().normalize());
    }
}
