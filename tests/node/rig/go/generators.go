// Moorage uses no generators.
package register
