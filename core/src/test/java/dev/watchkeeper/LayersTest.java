package dev.watchkeeper;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LayersTest {
    private static final List<String> LAYERS =
            List.of("transport", "cache", "informer", "queue", "controller", "leader", "diagnostics");
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.watchkeeper");

    @Test
    void importsPointOnlyTowardsTheSocket() {
        for (int i = 0; i < LAYERS.size(); i++) {
            String[] later = Stream.concat(
                            LAYERS.stream().skip(i + 1L).map(layer -> "dev.watchkeeper." + layer + ".."),
                            Stream.of("dev.watchkeeper"))
                    .toArray(String[]::new);
            ArchRuleDefinition.noClasses()
                    .that()
                    .resideInAPackage("dev.watchkeeper." + LAYERS.get(i) + "..")
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(later)
                    .check(CLASSES);
        }
    }

    @Test
    void theQueueKnowsNothingOfKubernetes() {
        ArchRuleDefinition.noClasses()
                .that()
                .resideInAPackage("..queue..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.fabric8..", "dev.watchkeeper.cache..", "dev.watchkeeper.informer..")
                .check(CLASSES);
    }

    @Test
    void thereIsNoGlobalStateAndNoExit() {
        ArchRuleDefinition.fields().that().areStatic().should().beFinal().check(CLASSES);
        ArchRuleDefinition.noClasses()
                .should()
                .callMethod(System.class, "exit", int.class)
                .check(CLASSES);
    }

    @Test
    void noPublicSignatureNamesAnInternalType() {
        assertThat(CLASSES.stream()
                        .filter(type -> !type.getPackageName().endsWith(".internal")
                                && java.lang.reflect.Modifier.isPublic(
                                        type.reflect().getModifiers()))
                        .flatMap(type -> Arrays.stream(type.reflect().getMethods()))
                        .map(java.lang.reflect.Method::toGenericString))
                .isNotEmpty()
                .noneMatch(signature -> signature.contains(".internal."));
    }
}
