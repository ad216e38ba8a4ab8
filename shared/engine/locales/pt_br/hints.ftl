label-input = Entrada:
empty-line = (uma linha vazia)
line-ends-differ = Apenas os fins de linha são diferentes: um texto tem fins de linha do Windows (CRLF, ou `\r\n`) onde o outro tem `\n`.
api-request-headers = Cabeçalhos da requisição:
api-request-body = Corpo da requisição:

hint = **Dica:** { $text }
hint-remove-package = A linha { $line } em { $file } coloca a classe { $class } em um pacote, e os testes a procuram fora de qualquer pacote. Muitos editores acrescentam essa linha sozinhos. Remova-a de cada um dos seus arquivos e envie novamente.
hint-add-package = Os testes procuram a classe { $class } em um pacote no qual ela não está. Escreva { $line } na primeira linha de { $file }, no lugar de qualquer outra linha de pacote.
hint-rename-class = Em Java, uma classe pública deve ter o mesmo nome do seu arquivo, com as mesmas letras maiúsculas, mas { $file } tem a classe pública { $class }. Renomeie a classe para { $name }.
hint-rename-file = Em Java, uma classe pública deve ter o mesmo nome do seu arquivo, com as mesmas letras maiúsculas, mas { $file } tem a classe pública { $class }. Renomeie o arquivo para { $name }, ou dê à classe o nome do arquivo.
hint-class-file = O Java procura a classe { $class } em um arquivo chamado { $name }, com as mesmas letras maiúsculas, mas a sua está em { $file }. Renomeie o arquivo.
hint-main-class = Os testes iniciam uma classe chamada { $class }, e o seu método `main` está em uma classe com outro nome, em { $file }. Chame essa classe de { $class }, com as mesmas letras maiúsculas, e o arquivo dela de { $name }.
hint-input-at-import = { $file } chama `input()` assim que é importado, porque importar um arquivo executa todo o código dele que está fora de funções. Mova o código que pede a entrada para dentro de `if __name__ == "__main__":`, para que ele rode apenas quando você iniciar esse arquivo diretamente.
hint-input-ran-out = Seu programa tentou ler mais entrada do que recebeu. Ninguém digita durante a correção, por isso leia apenas o que a atividade descreve, sem esperar uma última tecla nem perguntar se deve repetir.
hint-one-scanner = Além disso, crie apenas um `Scanner` para `System.in` e não o feche antes da hora: o primeiro fica com toda a entrada.
hint-line-ends = { $file } tem fins de linha do Windows (CRLF). Seu trabalho roda no Linux, onde o retorno de carro a mais conta como parte de cada linha. Salve o arquivo com fins de linha LF: a maioria dos editores tem essa opção na barra de status.
hint-near-miss = Não existe o arquivo { $wanted }, mas você enviou { $found }.
hint-name-case = Aqui letras maiúsculas e minúsculas são diferentes, mesmo que no seu computador não sejam. Escreva o nome exatamente igual em todos os lugares.
hint-name-folder = A pasta faz parte do nome, por isso o arquivo precisa estar exatamente onde é procurado.
hint-name-added-extension = O nome tem uma terminação a mais, que um editor pode ter acrescentado e que o seu computador pode ocultar. Exiba as extensões dos nomes de arquivo e remova-a.
hint-name-extension = A terminação do nome é diferente. Salve seu trabalho no tipo certo de arquivo, com exatamente esse nome.
hint-name-other = Se esse é o arquivo que você queria enviar, deixe os nomes idênticos e envie novamente.
hint-cell-failed = A célula { $cell } de { $file } falhou com { $reason }, e o resto dela não foi executado. Reinicie o kernel e execute todas as células para ver o erro.
