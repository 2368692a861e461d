package dev.watchkeeper.generator;

import com.github.javaparser.StaticJavaParser;
import com.github.javaparser.ast.CompilationUnit;
import com.github.javaparser.ast.body.ClassOrInterfaceDeclaration;
import com.github.javaparser.ast.type.ClassOrInterfaceType;
import io.fabric8.java.generator.nodes.GeneratorResult;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes a generated class mean the same JSON beside either Jackson, whatever its fields are called. */
final class Sources {
    /** A field named {@code object} gives its package a class that hides the JDK's. */
    static final Set<String> OF_THE_JDK = Set.of("String", "Object", "Boolean", "Integer", "Long", "Double");

    /** Jackson would otherwise take {@code getXForwarded()} for a second field. */
    private static final String FIELDS_ONLY = "@com.fasterxml.jackson.annotation.JsonAutoDetect("
            + Stream.of("getter", "isGetter", "setter")
                    .map(sort -> sort + "Visibility = com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility.NONE")
                    .collect(Collectors.joining(", "))
            + ")";

    private Sources() {}

    static String portable(GeneratorResult.ClassResult result, String kind) {
        ClassOrInterfaceDeclaration type =
                result.getClassByName(result.getName()).orElseThrow();
        // The annotation is Jackson 2's, and only undoes what the interface brings.
        type.getAnnotations().removeIf(each -> each.getNameAsString().endsWith(".JsonDeserialize"));
        type.getImplementedTypes().removeIf(each -> each.getNameAsString().endsWith("KubernetesResource"));
        if (type.getExtendedTypes().isEmpty()) {
            type.addAnnotation(StaticJavaParser.parseAnnotation(FIELDS_ONLY));
        } else {
            type.addSingleMemberAnnotation("io.fabric8.kubernetes.model.annotation.Kind", '"' + kind + '"');
        }
        type.findAll(
                        ClassOrInterfaceType.class,
                        each -> each.getScope().isEmpty() && OF_THE_JDK.contains(each.getNameAsString()))
                .forEach(each -> each.setName("java.lang." + each.getNameAsString()));
        CompilationUnit unit = type.findCompilationUnit().orElseThrow();
        // The compiler reads escapes in comments too, so a description could otherwise end one.
        unit.getAllComments().forEach(each -> each.setContent(each.getContent().replace("\\", "&#92;")));
        return unit.toString();
    }
}
