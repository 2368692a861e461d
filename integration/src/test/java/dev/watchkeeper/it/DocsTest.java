package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DocsTest {
    private static final Path ROOT = Path.of("..");

    private static List<Path> pages() throws IOException {
        try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(
                            Stream.of(ROOT.resolve("README.md"), ROOT.resolve("CONTRIBUTING.md")),
                            docs.filter(file -> file.toString().endsWith(".md")))
                    .toList();
        }
    }

    @Test
    void everyJavaBlockIsAnExcerptOfCompiledCode() throws IOException {
        for (Path page : pages()) {
            Matcher block = Pattern.compile("(?s)(?:<!-- from (\\S+) -->\n)?```java\n(.*?)```")
                    .matcher(Files.readString(page));
            while (block.find()) {
                assertThat(block.group(1))
                        .as("the source of a block in %s", page)
                        .isNotNull();
                assertThat(Files.readString(ROOT.resolve(block.group(1))))
                        .as(page.toString())
                        .containsIgnoringWhitespaces(block.group(2));
            }
        }
    }

    @Test
    void everyLinkLeadsToAFile() throws IOException {
        for (Path page : pages()) {
            Pattern.compile("]\\((?!https?:)([^)#]+)")
                    .matcher(Files.readString(page))
                    .results()
                    .forEach(link ->
                            assertThat(page.resolveSibling(link.group(1))).exists());
        }
    }

    @Test
    void everyAnchorIsAHeading() throws IOException {
        for (Path page : pages()) {
            Matcher link = Pattern.compile("]\\((?!https?:)([^)#]+)#([^)]+)").matcher(Files.readString(page));
            while (link.find()) {
                assertThat(Files.readAllLines(page.resolveSibling(link.group(1))).stream()
                                .filter(line -> line.startsWith("#"))
                                .map(line -> line.replaceFirst("#+ ", "")
                                        .toLowerCase(Locale.ROOT)
                                        .replaceAll("[^\\w -]", "")
                                        .replace(' ', '-')))
                        .as(page.toString())
                        .contains(link.group(2));
            }
        }
    }

    @Test
    void theBomHasTheVersionOfTheRestAndSoDoTheDocs() throws IOException {
        Matcher version =
                Pattern.compile("<version>(.*?)</version>").matcher(Files.readString(ROOT.resolve("pom.xml")));
        assertThat(version.find()).isTrue();
        assertThat(ROOT.resolve("bom/pom.xml")).content().contains(version.group());
        assertThat(ROOT.resolve("docs/installing.md")).content().contains(version.group());
    }

    @Test
    void theRecorderTheFleetAndTheExamplesUseOnlyThePublicApiBesidesPlumbing() throws IOException {
        for (String module : List.of("recorder", "fleet", "examples")) {
            try (Stream<Path> files = Files.walk(ROOT.resolve(module))) {
                assertThat(files.filter(file -> file.toString().matches(".*/src/main/.*\\.java")))
                        .isNotEmpty()
                        .allSatisfy(
                                file -> assertThat(Files.readString(file))
                                        .doesNotContainPattern(
                                                "dev\\.watchkeeper\\.(?!recorder)\\w+\\.internal(?!\\.(Text|Passwords|Masks|CredentialRules(\\.Scope)?|BoundedMap);|\\.json\\.Json;)"));
            }
        }
    }
}
