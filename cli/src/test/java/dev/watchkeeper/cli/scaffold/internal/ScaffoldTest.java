package dev.watchkeeper.cli.scaffold.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScaffoldTest {
    @TempDir
    Path directory;

    private static Scaffold plain(String group, String kind) {
        return new Scaffold(group, kind, false, Scaffold.Framework.PLAIN, Scaffold.Build.MAVEN);
    }

    private static List<String> filesIn(Path root) throws IOException {
        try (Stream<Path> files = Files.walk(root)) {
            return files.filter(Files::isRegularFile)
                    .map(file -> root.relativize(file).toString())
                    .filter(name -> !name.startsWith("target/"))
                    .toList();
        }
    }

    @Test
    void aWidgetIsTheExampleWithAPomOfItsOwn() throws IOException {
        Path example = Path.of("../examples/widget");
        plain("example.com", "Widget").writeTo(directory);

        assertThat(Scaffold.FILES).containsExactlyInAnyOrderElementsOf(filesIn(example));
        assertThat(Scaffold.FILES)
                .filteredOn(name -> !name.equals("pom.xml"))
                .allSatisfy(name -> assertThat(directory.resolve(name)).hasSameTextualContentAs(example.resolve(name)));
        assertThat(directory.resolve("pom.xml"))
                .content()
                .contains("watchkeeper-bom")
                .doesNotContain("@", "<parent>");
    }

    @ParameterizedTest
    @CsvSource({
        "Acme.IO, backupPolicy, io/acme/backuppolicy/BackupPolicy.java, backuppolicies.acme.io",
        "db.my-shop.example.org, Cluster, org/example/my_shop/db/cluster/ClusterObject.java, clusters.db.my-shop.example.org",
        "3scale.do, Class, _do/_3scale/_class/Class.java, classes.3scale.do",
        "a.java, String, _java/a/string/StringObject.java, strings.a.java",
        "widgets.example.com, Status, com/example/widgets/status/StatusObject.java, statuses.widgets.example.com",
        "a.b, Manifests, b/a/manifests/ManifestsObject.java, manifests.a.b"
    })
    void awkwardNamesStillCompile(String group, String kind, String source, String crd, @TempDir Path classes)
            throws IOException {
        plain(group, kind).writeTo(directory);

        new Project(directory).addKind("Key", null, true).write();
        new Project(directory).addWebhook("key").write();
        new Project(directory).addVersion(kind, "V2beta1").write();

        assertThat(directory.resolve("src/main/java").resolve(source))
                .content()
                .containsIgnoringCase("@Kind(\"" + kind + "\")");
        assertThat(directory.resolve("deploy/crds.yaml")).content().contains(crd);
        var errors = new ByteArrayOutputStream();
        int status = ToolProvider.getSystemJavaCompiler()
                .run(
                        null,
                        errors,
                        errors,
                        Stream.concat(
                                        Stream.of(
                                                "-proc:none",
                                                "-d",
                                                classes.toString(),
                                                "-cp",
                                                System.getProperty("java.class.path")),
                                        filesIn(directory).stream()
                                                .filter(name -> name.endsWith(".java"))
                                                .map(name ->
                                                        directory.resolve(name).toString()))
                                .toArray(String[]::new));
        assertThat(status).as(errors.toString(UTF_8)).isZero();
    }

    @ParameterizedTest
    @CsvSource({
        "example, Widget, a domain with a dot",
        "example.com/v1, Widget, a domain with a dot",
        "apps.k8s.io, Widget, reserved",
        "example.com, my-widget, letters or digits",
        "example.com, ../Widget, letters or digits",
        "example.com, '', letters or digits"
    })
    void aNameThatTheServerWouldRefuseIsRefused(String group, String kind, String cause) {
        assertThatThrownBy(() -> plain(group, kind)).hasMessageContaining(cause);
    }

    @Test
    void nothingThatIsThereIsTouched() throws IOException {
        Files.writeString(directory.resolve(".gitignore"), "mine");
        plain("example.com", "Widget").writeTo(directory);
        List<String> first = filesIn(directory);

        assertThatThrownBy(() -> plain("example.com", "Gadget").writeTo(directory))
                .hasMessageContaining("already holds Containerfile");
        assertThat(filesIn(directory)).isEqualTo(first);
        assertThat(directory.resolve(".gitignore")).hasContent("mine");
    }

    @Test
    void addingKeepsEveryByteOfTheUsersWork() throws IOException {
        plain("example.com", "Widget").writeTo(directory);
        Path operator = directory.resolve(Templates.MAIN + "WidgetOperator.java");
        String edited = "\uFEFF// Mine: é\r\n" + Files.readString(operator).replace("\n", "\r\n");
        Files.writeString(operator, edited);
        Files.writeString(directory.resolve("pom.xml"), "<project/>");

        List<String> report = new Project(directory).addWebhook("Widget").write();

        assertThat(Files.readString(operator).replace("        OperatorWebhooks.install(manager);\r\n", ""))
                .isEqualTo(edited);
        assertThat(operator).content().contains("OperatorWebhooks.install");
        assertThat(directory.resolve("pom.xml")).hasContent("<project/>");
        assertThat(report)
                .anyMatch(line -> line.contains("pom.xml has no mark") && line.contains("watchkeeper-webhook"));

        String once = Files.readString(directory.resolve(Templates.MAIN + "OperatorWebhooks.java"));
        assertThatThrownBy(() -> new Project(directory).addWebhook("Widget").write())
                .hasMessageContaining("WidgetWebhook.java is there already");
        assertThat(directory.resolve(Templates.MAIN + "OperatorWebhooks.java")).hasContent(once);
        assertThatThrownBy(() -> new Project(directory).addKind("WIDGET", null, false))
                .hasMessageContaining("already");
        assertThatThrownBy(() -> new Project(directory).addVersion("Widget", "v1"))
                .hasMessageContaining("already");
        assertThatThrownBy(() -> new Project(directory).addWebhook("Gizmo")).hasMessageContaining("only [Widget]");
    }
}
