/** Makes a manager a bean of a Spring Boot application, which starts and stops it. */
@NullMarked
package dev.watchkeeper.spring;

import org.jspecify.annotations.NullMarked;
