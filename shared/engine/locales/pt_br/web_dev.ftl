web-sought = O teste procurou { $sought }.
web-sought-in = Em { $file }, o teste procurou { $sought }.
web-needed = Quantidade encontrada: { $found }. Necessária: { $needed }.
web-allowed = Quantidade encontrada: { $found }. Permitida: { $allowed }.
web-line = Linha { $line }
web-file-line = { $file }, linha { $line }

web-unchecked = Este teste procura { $sought }.
web-file-missing = O arquivo { $file } não foi enviado. Os nomes devem ser idênticos, inclusive nas pastas e nas letras maiúsculas.
web-kind-missing = Nenhum arquivo enviado tem nome terminado em { $endings }.
web-no-files = Nenhum arquivo foi enviado.
web-too-large = Não foi possível verificar { $file }, porque ele tem mais de { $megabytes } MiB de código. Mantenha bibliotecas e imagens em arquivos separados.
web-too-deep = Não foi possível verificar { $file }, porque seu código tem mais de { $limit } níveis de aninhamento.

web-empty-page = O arquivo está vazio.
web-no-html = A página não tem a tag `<html>`.
web-no-head = A página não tem a tag `<head>`.
web-no-head-in-html = Não há `<head>` diretamente dentro de `<html>`.
web-no-body-in-html = Não há `<body>` diretamente dentro de `<html>`. A causa pode ser uma tag não fechada antes dele.
web-no-array = Nenhuma variável é declarada com um array como valor.
web-no-page = A página { $html_file } não foi enviada ou está vazia.
web-no-page-or-stylesheet = Os arquivos { $html_file } e { $css_file } não foram enviados ou estão vazios.
web-classes-without-stylesheet = A página usa classes, mas a folha de estilos { $css_file } não foi enviada ou está vazia.

web-has-tag = elementos { $tag }
web-has-tag-advice = Acrescente os elementos que faltam. Os que estão em comentários ou são criados por script não contam.
web-has-forbidden-tag = elementos proibidos { $tag }
web-has-forbidden-tag-advice = Remova esses elementos ou use outros no lugar deles.
web-has-attribute = elementos com o atributo { $attribute }
web-has-attribute-advice = Escreva o atributo na tag de abertura de cada elemento que precisa dele.
web-check-attribute-and-value = elementos { $tag } cujo atributo { $attribute } vale { $value }
web-check-attribute-and-value-advice = Confira a grafia do elemento, do atributo e do valor.
web-has-class = usos de classes que correspondem a { $class_names }
web-has-class-advice = Coloque as classes em atributos `class`, separadas por espaços. Maiúsculas e minúsculas fazem diferença.
web-check-head-details = elementos { $detail_tag } dentro de `<head>`
web-check-head-details-advice = Coloque o elemento entre `<head>` e `</head>`.
web-check-tag-not-inside = elementos { $child_tag } dentro de elementos { $parent_tag }
web-check-tag-not-inside-advice = Mova-os para fora ou confira se o elemento externo é fechado no lugar certo.
web-check-html-direct-children = elementos além de `<head>` e `<body>` diretamente dentro de `<html>`
web-check-html-direct-children-advice = Coloque um `<head>` e um `<body>` em `<html>`, e todo o resto dentro de um dos dois.
web-check-no-unclosed-tags = tags que nunca são fechadas
web-check-no-unclosed-tags-advice = Feche cada uma, assim como `</p>` fecha `<p>`. Se há elementos de mesmo nome aninhados, o fechamento que falta pode ser o de um mais interno.
web-check-no-inline-styles = elementos com o atributo `style`
web-check-no-inline-styles-advice = Mova esses estilos para uma folha de estilos e aplique-os com uma classe.
web-uses-semantic-tags = elementos `article`, `section`, `nav`, `aside` ou `figure`
web-uses-semantic-tags-advice = Use um deles onde ele descrever uma parte da página. `header`, `main` e `footer` não contam aqui.
web-check-headings-sequential = títulos que pulam um nível
web-check-headings-sequential-advice = Desça um nível de cada vez, como de `<h1>` para `<h2>`. Use CSS para mudar o tamanho de um título.
web-check-all-images-have-alt = imagens com texto em `alt`
web-check-all-images-have-alt-advice = Dê a cada imagem acima um atributo `alt` que a descreva. Um atributo vazio não conta.
web-check-css-linked = links para uma folha de estilos
web-check-css-linked-advice = Acrescente ao `<head>` uma tag como `<link rel="stylesheet" href="style.css">`.
web-check-bootstrap-linked = elementos `link` ou `script` que carregam o Bootstrap
web-check-bootstrap-linked-advice = Carregue o Bootstrap de um endereço que contenha `bootstrap`.
web-check-bootstrap-usage = elementos `link` ou `script` que carregam o Bootstrap
web-check-bootstrap-usage-advice = O Bootstrap não é permitido aqui. Remova-o e escreva seus próprios estilos.
web-check-internal-links = links para um `id` da própria página
web-check-internal-links-advice = Um link como `<a href="#novidades">` só conta se algum elemento tiver `id="novidades"`, com as mesmas maiúsculas e minúsculas.
web-check-internal-links-to-article = links para o `id` de um `article` da própria página
web-check-internal-links-to-article-advice = Um link como `<a href="#novidades">` só conta se levar a `<article id="novidades">`.
web-link-points-to-page-with-query-param = links para { $target_page } com um valor no parâmetro de consulta { $query_param }
web-link-points-to-page-with-query-param-advice = Escreva o parâmetro e seu valor depois do caminho, como em `pagina.html?nome=valor`. Links criados por script não contam.

web-css-uses-property = { $value_length ->
        [0] declarações de { $prop }
       *[other] declarações de { $prop } com { $value } no valor
    }
web-css-uses-property-advice = Defina a propriedade dentro de uma regra e confira se a declaração anterior termina em `;`.
web-has-style = declarações de { $style }
web-has-style-advice = Defina exatamente essa propriedade em mais regras. Uma de nome mais longo não conta.
web-count-over-usage = usos de { $text }
web-count-over-usage-advice = Reescreva suas regras para que dependam menos disso.
web-check-id-selector-over-usage = ids em seletores
web-check-id-selector-over-usage-advice = Prefira selecionar por classe: uma classe pode ser reutilizada e é mais fácil de sobrescrever.
web-uses-relative-units = declarações com uma medida em `em`, `rem`, `%`, `vh` ou `vw`
web-uses-relative-units-advice = Use uma dessas unidades em algumas medidas, como em `font-size: 1.5rem`.
web-check-media-queries = media queries
web-check-media-queries-advice = Acrescente um bloco como `@media (max-width: 600px)`, com regras para esse tipo de tela.
web-check-flexbox-usage = declarações que usam flexbox
web-check-flexbox-usage-advice = Defina `display: flex` no elemento cujos filhos você quer organizar.

web-js-uses-feature = usos de { $feature }
web-js-uses-feature-advice = Escreva exatamente assim, com os mesmos espaços e letras maiúsculas. Código comentado não conta.
web-uses-forbidden-method = usos proibidos de { $method }
web-uses-forbidden-method-advice = Resolva a tarefa sem esse recurso.
web-count-global-vars = instruções `var`, `let` e `const` no escopo global
web-count-global-vars-advice = Declare as variáveis dentro das funções que as usam.
web-js-uses-query-string-parsing = código que lê a query string
web-js-uses-query-string-parsing-advice = Leia-a com `new URLSearchParams(location.search)`, por exemplo.
web-js-uses-dom-manipulation = usos de { $methods }
web-js-uses-dom-manipulation-advice = Um nome conta logo depois de um ponto, como em `document.querySelector`, e não em comentários ou strings.
web-js-has-json-array-with-id = objetos com a chave { $required_key } em um mesmo array
web-js-has-json-array-with-id-advice = Declare uma variável com um array, como em `const itens = […]`, e escreva nele objetos com essa chave.

web-check-project-structure = o arquivo { $expected_structure }
web-check-project-structure-advice = Envie-o exatamente com esse nome, inclusive nas pastas e nas letras maiúsculas.
web-check-dir-exists = arquivos na pasta { $dir_path }
web-check-dir-exists-advice = Confira o nome da pasta, inclusive as letras maiúsculas. Uma pasta vazia não conta.
web-has-no-js-framework = sinais de React, Vue ou Angular
web-has-no-js-framework-advice = Frameworks não são permitidos aqui. Use JavaScript puro.
web-count-unused-css-classes = classes de { $css_file } que { $html_file } não usa
web-count-unused-css-classes-advice = Mantenha a página e a folha de estilos em sintonia: use cada classe em um atributo `class` ou remova as regras dela.
